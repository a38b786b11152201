"""What arrives at a store, against the program's own clock and against made-up agents."""

import itertools
import json
import socket
import subprocess
import sys
import time

import pytest
from harness import MB, Profile, about_megabytes, about_seconds, tagged_line, wait_until
from harness.played_agent import DELTA, HELLO, PROCESS, ROLE_AGENT
from harness.played_site import ALLOC, LIVE, MS, PYTHON, define_stack, entry, record
from harness.reports import EXIT, PREAMBLE

pytestmark = pytest.mark.push

GPU, MEASURED_TIME_MEMORY_AND_GPU = 20, 0b1011
MAIN = ("/srv/shop.py", "<module>", 90)
WORK = """
    import time
    from burn import burn
    PASSWORD = "swordfish"
    burn(1)  # @cpu
    time.sleep(0.6)  # @sleep
    kept = b"x" * (64 << 20)  # @kept
    freed = b"x" * (96 << 20)  # @freed
    time.sleep(0.6)
    del freed
    time.sleep(0.6)
"""


def test_both_stores_get_each_cost_on_its_line(profile, program, python, pyroscope, otlp):
    script, began_ns = program(WORK), time.time_ns()
    result = profile(*pyroscope.option, *otlp.option, "--push-interval=0.25", python, script)
    assert result.run.stderr == ""
    cpu, sleep, kept, freed = (
        (script, tagged_line(script, tag)) for tag in ("cpu", "sleep", "kept", "freed")
    )
    for store in (pyroscope, otlp):
        assert store.seconds("cpu", cpu) == about_seconds(1)
        assert store.seconds("cpu", sleep) == about_seconds(0)
        assert store.seconds("wall", sleep) == about_seconds(0.6)
        assert store.total("alloc_space", kept) == about_megabytes(64)
        assert store.total("alloc_space", freed) == about_megabytes(96)
        assert store.total("inuse_space", kept) == about_megabytes(64)
        assert store.total("inuse_space", freed) == 0
        assert max(each.total for each in store.of("inuse_space")) == about_megabytes(160)
        assert store.seconds() == pytest.approx(result.total("cpu_s"), abs=0.001)
        assert not store.of("gpu")

        intervals = sorted({(each.start_ns, each.duration_ns) for each in store.profiles})
        assert len(intervals) > 3 and began_ns <= intervals[0][0]
        assert all(sum(a) <= b[0] for a, b in zip(intervals, intervals[1:]))
        assert sum(intervals[-1]) <= time.time_ns()
        assert store.profiles[0].labels == {
            store.service_key: "program",
            store.host_key: socket.gethostname(),
        }
        assert "swordfish" not in repr(store.profiles) and "burn(1)" not in repr(store.profiles)


def test_pprofs_own_reader_takes_the_upload(push, pyroscope, program, run, tmp_path):
    script = program("from burn import burn\nburn(0.5)")
    push(pyroscope, code=f"import {script.stem}")
    (tmp_path / "cpu.pb.gz").write_bytes(pyroscope.of("cpu")[0].pprof)
    top = run("go", "tool", "pprof", "-top", "-cum", "-lines", "-unit=ms", "cpu.pb.gz")
    assert (top.returncode, top.stderr) == (0, "")
    (row,) = (line.split() for line in top.stdout.splitlines() if f"{script}:2" in line)
    assert float(row[3].removesuffix("ms")) / 1000 == about_seconds(0.5)


def test_memory_that_is_not_measured_is_not_sent(push, store):
    push(store, "--cpu-only", code="kept = b'x' * (200 << 20); sum(range(10**7))")
    assert {each.type for each in store.profiles} == {"cpu", "wall"}


def test_the_text_of_a_command_is_not_sent(push, store):
    push(store, code="secret = 'swordfish'; sum(range(10**7))")
    assert store.profiles[0].labels[store.service_key] == "python"
    assert "swordfish" not in repr(store.profiles)


def test_endpoints_and_regions_are_labels(pytop, run, program, package, store):
    script = program("""
        import flask, pytop
        from burn import burn
        app = flask.Flask(__name__)
        @app.get("/books/<int:id>")
        def book(id):
            with pytop.region("price"):
                burn(0.4)
            burn(0.4)
            return ""
        app.test_client().get("/books/4711")
    """)
    options = *store.option, "--push-label=region=eu-west"
    assert run(pytop, "-q", *options, sys.executable, script, env=package).stderr == ""
    assert store.seconds(endpoint="/books/<int:id>") == about_seconds(0.8)
    assert store.seconds(endpoint="/books/<int:id>", pytop_region="price") == about_seconds(0.4)
    assert store.profiles[0].labels["region"] == "eu-west"
    keys = {key for each in store.profiles for sample in each.samples for key in sample.labels}
    assert keys == {"endpoint", "pytop_region"}


def stream(*intervals, host=b"web-1"):
    """An agent's whole life. An interval is a list of stacks, each with its costs."""
    start, ids = time.monotonic_ns(), itertools.count(1)
    records = [
        record(HELLO, ROLE_AGENT, start, time.time_ns(), host),
        record(PROCESS, 1, start, 1 << 23, 0, start, MEASURED_TIME_MEMORY_AND_GPU, b"python\0"),
    ]
    parts = []
    for number, costs in enumerate(intervals, 1):
        entries = [entry(define_stack(records, ids, frames), 0, cost) for frames, cost in costs]
        for at in range(0, len(entries), 1000):
            chunk = b"".join(entries[at : at + 1000])
            records.append(record(DELTA, 1, start + number * MS, MS, chunk))
        parts.append(b"".join(records))
        records = []
    return [PREAMBLE + parts[0], *parts[1:], record(EXIT, 1, start + len(intervals) * MS)]


@pytest.fixture
def play(pytop, run, socket_path):
    """play(store, costs, cpu_ns) has a collector push one interval, until that much has arrived."""

    def play_once(store, costs, cpu_ns):
        assert run(pytop, "--serve", socket_path, *store.option).returncode == 0
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(str(socket_path))
            link.sendall(b"".join(stream(costs)))
            wait_until(lambda: store.faults or store.total("cpu") >= cpu_ns, "the costs")
        assert store.total("cpu") == cpu_ns

    return play_once


def test_gpu_time_and_jobs_are_sent(play, store):
    job = [MAIN, ("job", "shop.tasks.train"), ("/srv/model.py", "step", 7)]
    play(store, [(job, {PYTHON: 5 * MS, GPU: 40 * MS})], 5 * MS)
    assert store.total("gpu", ("/srv/model.py", 7), job="shop.tasks.train") == 40 * MS
    assert store.profiles[0].labels[store.host_key] == "web-1"


def test_too_many_stacks_fold_into_their_callers(play, store):
    costs = [([MAIN, ("/srv/shop.py", "hot", 3)], {PYTHON: 500 * MS})]
    for number in range(20_000):
        view = [MAIN, ("endpoint", f"/{number % 4}"), ("/srv/shop.py", "view", 10 + number % 4)]
        costs.append(([*view, ("/srv/rules.py", "rule", 1 + number)], {PYTHON: 1000 + number}))
    play(store, costs, sum(cost[PYTHON] for _, cost in costs))
    (profile,) = store.of("cpu")
    assert len(profile.samples) > 15_000
    assert store.total("cpu", ("/srv/shop.py", 3)) == 500 * MS
    assert store.total("cpu", ("/srv/rules.py", 20_000)) == 20_999
    assert store.total("cpu", ("/srv/rules.py", 1)) == 0
    for part in range(4):
        truth = sum(1000 + number for number in range(part, 20_000, 4))
        assert store.total("cpu", ("/srv/shop.py", 10 + part), endpoint=f"/{part}") == truth


def test_too_many_bytes_fold_too(play, store):
    costs = [
        ([MAIN, ("/srv/shop.py", f"f{number}_{'x' * 1500}", 1)], {PYTHON: number, ALLOC: MB})
        for number in range(1, 3001)
    ]
    play(store, costs, sum(range(3001)))
    wait_until(lambda: store.of("alloc_space"))
    assert store.total("alloc_space") == 3000 * MB
    assert 500 < len(store.of("cpu")[0].samples) < 3000


def test_names_are_made_to_fit(play, store):
    odd = [MAIN, ("endpoint", "/" + "é" * 3000), ("/srv/a\x1b[2J\n.py", "f", 1)]
    play(store, [(odd, {PYTHON: MS})], MS)
    (sample,) = store.of("cpu")[0].samples
    assert sample.labels == {"endpoint": "/" + "é" * 1023}
    assert sample.frames[0].file == "/srv/a\ufffd[2J .py"


def test_a_file_name_that_is_not_utf8_is_sent(push, store):
    push(store, code=r"exec(compile('sum(range(10**7))', '/srv/caf\udce9.py', 'exec'))")
    files = {frame.file for each in store.of("cpu") for s in each.samples for frame in s.frames}
    assert any(file.startswith("/srv/caf") for file in files)


def test_freeing_does_not_cost_a_stack_its_other_figures(pytop, run, socket_path, store):
    load = [MAIN, ("/srv/shop.py", "load", 5)]
    first, second, end = stream(
        [(load, {PYTHON: MS, ALLOC: 8 * MB, LIVE: 8 * MB})],
        [(load, {PYTHON: 2 * MS, LIVE: -3 * MB})],
    )
    run(pytop, "--serve", socket_path, *store.option, "--push-interval=0.25")
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(str(socket_path))
        link.sendall(first)
        wait_until(lambda: store.of("inuse_space"))
        link.sendall(second + end)
        wait_until(lambda: len(store.of("inuse_space")) == 2)
    assert [each.total for each in store.of("inuse_space")] == [8 * MB, 5 * MB]
    assert [each.total for each in store.of("cpu")] == [MS, 2 * MS]
    assert store.total("alloc_space") == 8 * MB


def test_merged_machines_keep_their_hosts(pytop, run, socket_path, store, tmp_path):
    paths, output = [f"{socket_path}1", f"{socket_path}2"], tmp_path / "merged.json"
    links, streams = [socket.socket(socket.AF_UNIX) for _ in paths], []
    for number, (path, link) in enumerate(zip(paths, links), 1):
        run(pytop, "--serve", path)
        link.connect(path)
        streams.append(stream([], [([MAIN], {PYTHON: number * MS})], host=b"web-%d" % number))
        link.sendall(streams[-1][0])
    attach = [f"--attach={path}" for path in paths]
    words = [pytop, "-q", *attach, *store.option, "-o", output, "--profile-interval=0.1"]
    with subprocess.Popen(words) as viewer:
        wait_until(lambda: output.exists() and json.loads(output.read_text())["processes"])
        for link, parts in zip(links, streams):
            with link:
                link.sendall(b"".join(parts[1:]))
    assert viewer.returncode == 0 and Profile(output).total("cpu_s") == pytest.approx(0.003)
    hosts = {each.labels[store.host_key]: each.total for each in store.of("cpu")}
    assert hosts == {"web-1": MS, "web-2": 2 * MS}
