"""The stream of a made-up training loop on a GPU, whose figures are known exactly."""

import itertools

from harness.played_agent import DELTA, HELLO, PROCESS, ROLE_AGENT, SECOND, STATUS
from harness.played_site import (
    MB,
    MS,
    PYTHON,
    STRING,
    THREAD,
    WAIT_IO,
    define_stack,
    entry,
    record,
)
from harness.reports import EXIT, PREAMBLE

SOURCE, GPU_OOM = 16, 25
MEASURED_TIME_AND_MEMORY = 0b11
TRACED, FOLLOWS_MEMORY, FOLLOWS_IDLE, SCALED = 1 << 4, 1 << 8, 1 << 9, 1 << 10
NATIVE, GPU = 1, 20
WAIT, IDLE, BUSY, HELD, RISE, AT_PEAK, BORN, FREED = range(35, 43)
SECONDS = 20

FILE = "/srv/train.py"
TEXT = b"""model = build().cuda()
def step():
    batch = next(loader)
    loss = model(batch)
    print(loss.item())
    history.append(loss)
while True: step()
"""
LOOP = (FILE, "<module>", 7)
LAYER = ("/venv/lib/python3.13/site-packages/torch/nn/linear.py", "forward", 9)
STACKS = {
    "model": [(FILE, "<module>", 1)],
    "load": [LOOP, (FILE, "step", 3)],
    "forward": [LOOP, (FILE, "step", 4), LAYER],
    "item": [LOOP, (FILE, "step", 5)],
    "keep": [LOOP, (FILE, "step", 6)],
}
EACH_SECOND = {
    "load": {WAIT_IO: 400 * MS, IDLE: 400 * MS},
    "forward": {PYTHON: 100 * MS, GPU: 530 * MS, IDLE: 70 * MS, BUSY: 30 * MS},
    "item": {NATIVE: 500 * MS, WAIT: 490 * MS, BUSY: 500 * MS},
}


def taken(size):
    """Before the interval's peak, and for good."""
    return {HELD: size, RISE: size, AT_PEAK: size, BORN: 1}


def write_training(path, kept=0, runs_out=False, traced_share=None):
    """Writes a file that `--open` takes, and gives its path. Each step keeps `kept` bytes. If it
    `runs_out`, that is in the last step, after which it frees that step's tensors."""
    start, ids = 1000 * SECOND, itertools.count(1)
    records = [
        record(HELLO, ROLE_AGENT),
        record(PROCESS, 1, 1, 100, 99, start, MEASURED_TIME_AND_MEMORY, b"python\0train.py\0"),
        record(THREAD, 1, 2, 100, 0, b"MainThread"),
    ]
    stacks = {name: define_stack(records, ids, frames) for name, frames in STACKS.items()}
    records += [record(STRING, 1, FILE.encode()), record(SOURCE, 1, 0, TEXT)]
    flags = TRACED | FOLLOWS_MEMORY | FOLLOWS_IDLE | (SCALED if traced_share else 0)
    unknown = [*[0] * 8, b"", *[0] * 6]
    for second in range(1, SECONDS + 1):
        end, fails = start + second * SECOND, runs_out and second == SECONDS
        passing = {RISE: 3000 * MB, AT_PEAK: 3000 * MB, BORN: 50, FREED: 50}
        held = {"forward": taken(2000 * MB) if fails else passing}
        held |= {"model": taken(500 * MB)} if second == 1 else {}
        held |= {"keep": taken(kept)} if kept else {}
        entries = [entry(stacks[name], 2, costs) for name, costs in EACH_SECOND.items()]
        entries += [entry(stacks[name], 0, costs) for name, costs in held.items()]
        records.append(record(DELTA, 1, end, SECOND, b"".join(entries)))
        if fails:
            freed = entry(stacks["forward"], 0, {HELD: -2000 * MB, FREED: 1})
            records.append(record(GPU_OOM, 1, end, stacks["forward"], 4096 * MB, 30 * MB))
            records.append(record(DELTA, 1, end + 1, 1, freed))
        share = int((traced_share or 0) * 1e6)
        records.append(record(STATUS, 1, end, flags, 100, *unknown, 640 * MB, share))
    path.write_bytes(PREAMBLE + b"".join(records) + record(EXIT, 1, end + 1))
    return path
