"""The stream of a made-up site, whose labels have figures that are known exactly."""

import itertools

from harness.played_agent import DELTA, HELLO, PROCESS, ROLE_AGENT, SECOND, varints
from harness.reports import EXIT, PREAMBLE

STRING, FRAME, STACK, THREAD = 2, 3, 4, 6
FRAME_PYTHON, FRAME_LABEL = 0, 4
MEASURED_TIME_MEMORY_AND_TASKS = 0b100011
PYTHON, ALLOC, LIVE, WAIT_IO, TASK_WAIT, CALLS, SEEN, SEEN_AGAIN = 0, 5, 8, 13, 19, 32, 33, 34
OF_NO_THREAD = {LIVE, TASK_WAIT, CALLS, SEEN, SEEN_AGAIN}
MS, MB = 10**6, 1 << 20
SECONDS = 10

MAIN = ("/srv/site.py", "<module>", 40)
DISPATCH = ("/venv/lib/python3.13/site-packages/web.py", "dispatch", 5)
RENDER = ("/venv/lib/python3.13/site-packages/web.py", "render", 20)
LOAD = ("<frozen importlib._bootstrap>", "_find_and_load", 1360)
QUERY = ("/srv/site.py", "query", 3)
BOOKS = [MAIN, DISPATCH, ("endpoint", "/books/<int:id>")]
HOME = [MAIN, DISPATCH, ("endpoint", "/home")]
QUOTE = [MAIN, DISPATCH, ("endpoint", "/quote")]
INVOICE = [MAIN, DISPATCH, ("job", "shop.tasks.invoice")]
PANDAS = [MAIN, LOAD, ("import", "pandas")]


def each_second(page_ms):
    """Stacks and their costs. A frame is a file, function and line, or a label's kind and name."""
    yield BOOKS, {CALLS: 10}
    yield [*BOOKS, ("/srv/site.py", "books", 11), QUERY], {PYTHON: 60 * MS, WAIT_IO: 40 * MS}
    yield [*BOOKS, RENDER, ("template", "books.html")], {PYTHON: page_ms * MS}
    yield [*HOME, ("/srv/site.py", "home", 21), QUERY], {PYTHON: 20 * MS}
    yield [*HOME, RENDER, ("template", "home.html")], {PYTHON: 10 * MS}
    yield QUOTE, {SEEN: 1, SEEN_AGAIN: 1}
    yield [*QUOTE, ("/srv/site.py", "quote", 31)], {TASK_WAIT: 100 * MS}
    yield INVOICE, {CALLS: 1}
    yield [*INVOICE, ("/srv/tasks.py", "invoice", 7)], {PYTHON: 250 * MS, ALLOC: 3 * MB}
    yield [*INVOICE, ("/srv/tasks.py", "invoice", 7)], {LIVE: 2 * MB}
    yield PANDAS, {PYTHON: 30 * MS}
    yield [*PANDAS, LOAD, ("import", "numpy")], {PYTHON: 20 * MS}
    for number in range(30):
        yield [MAIN, DISPATCH, ("endpoint", f"/minor/{number}")], {PYTHON: MS}


def record(*fields):
    body = b"".join(
        varints(len(field)) + field if isinstance(field, bytes) else varints(field)
        for field in fields
    )
    return varints(len(body)) + body


def define_stack(records, ids, frames):
    """Adds its definitions to `records`, and gives its id."""
    stack = 0
    for file, function, *line in frames:
        parent, stack = stack, next(ids)
        records += [
            record(STRING, 1, (file if line else f"<{file}>").encode()),
            record(STRING, 2, function.encode()),
            record(FRAME, 1, FRAME_PYTHON if line else FRAME_LABEL, 1, 2, *line),
            record(STACK, stack, parent, 1),
        ]
    return stack


def entry(stack, thread, costs):
    present = sum(1 << metric for metric in costs)
    values = (costs[metric] for metric in sorted(costs))
    return varints(stack, thread, present, *(2 * abs(value) - (value < 0) for value in values))


def write_site(path, page_ms=300):
    """Writes a file that `--open` takes, and gives its path."""
    start, ids, entries = 1000 * SECOND, itertools.count(1), b""
    records = [
        record(HELLO, ROLE_AGENT),
        record(PROCESS, 1, 1, 100, 99, start, MEASURED_TIME_MEMORY_AND_TASKS, b"python\0site.py\0"),
        record(THREAD, 1, 2, 100, 0, b"MainThread"),
    ]
    for frames, costs in each_second(page_ms):
        thread = 0 if costs.keys() & OF_NO_THREAD else 2
        entries += entry(define_stack(records, ids, frames), thread, costs)
    ends = [start + second * SECOND for second in range(1, SECONDS + 1)]
    records += [record(DELTA, 1, end, SECOND, entries) for end in ends]
    path.write_bytes(PREAMBLE + b"".join(records) + record(EXIT, 1, ends[-1]))
    return path
