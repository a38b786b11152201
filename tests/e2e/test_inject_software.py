"""Injecting and leaving over and over, on real programs at work."""

import os
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import MB, Profile, descendants, fetch, free_port, is_listening, running, wait_until
from harness.outside import has_agent, needs_ptrace

pytestmark = [pytest.mark.software, needs_ptrace]

ROUNDS = int(os.environ.get("PYTOP_TEST_ROUNDS", "200"))
SERVER = """
    import json
    from flask import Flask

    app = Flask(__name__)
    app.get("/")(lambda: json.dumps([str(n) for n in range(2000)][-1]))
"""
JOB = """
    import select, sys, threading, time
    import numpy as np

    def work(rounds):
        while rounds and not done.is_set():
            rounds -= 1
            square = np.full((200, 200), 2.0)
            assert (square @ square)[7, 7] == 800 and len({str(n) for n in range(3000)}) == 3000

    done = threading.Event()
    threading.excepthook = lambda details: print(details, flush=True)
    for _ in range(2):
        threading.Thread(target=work, args=[-1]).start()
    print(flush=True)
    while not select.select([sys.stdin], [], [], 0.005)[0]:
        short = threading.Thread(target=work, args=[1])
        short.start()
        short.join()
    done.set()
"""


def footprint(pid):
    """What would show a leak: resident MB, mappings, descriptors and timers."""
    folder = Path(f"/proc/{pid}")
    resident = int(re.search(r"RssAnon:\s+(\d+)", (folder / "status").read_text())[1]) * 1024 / MB
    timers = (folder / "timers").read_text().count("ID:") if (folder / "timers").exists() else 0
    mappings = (folder / "maps").read_text().count("\n")
    return resident, mappings, len(os.listdir(folder / "fd")), timers


@pytest.fixture
def come_and_go(pytop, run, tmp_path):
    def repeat(root, workers):
        output, taken, early = tmp_path / "round.json", 0, None
        for number in range(ROUNDS):
            run(pytop, "-q", "--inject", "--duration=0.15", f"-p{root}", "-o", output)
            taken += Profile(output).total("alloc_bytes") > 0
            for pid in workers:
                wait_until(lambda: not has_agent(pid), "the agent to leave")  # noqa: B023
            early = [footprint(pid) for pid in workers] if number == ROUNDS // 4 else early
        assert taken > ROUNDS * 0.8
        for before, pid in zip(early, workers):
            growth = [now - then for now, then in zip(footprint(pid), before)]
            assert all(grown <= most for grown, most in zip(growth, (4, 20, 4, 4))), growth

    return repeat


def test_a_server_under_load_fails_no_request(come_and_go, program, tmp_path):
    program(SERVER, "shop.py")
    port, done = free_port(), threading.Event()
    command = [sys.executable, "-m", "gunicorn", "--no-control-socket", "-w2", "--threads=2"]

    def load():
        while not done.wait(0.002):
            assert fetch(port, "/") == '"1999"'

    with (
        (tmp_path / "log").open("w") as log,
        running([*command, f"-b127.0.0.1:{port}", "shop:app"], cwd=tmp_path, stderr=log) as server,
        ThreadPoolExecutor() as pool,
    ):
        wait_until(lambda: is_listening(port) and len(descendants(server.pid)) == 2, "the server")
        workers, clients = descendants(server.pid), [pool.submit(load) for _ in range(2)]
        try:
            come_and_go(server.pid, workers)
        finally:
            done.set()
        assert [client.exception() for client in clients] == [None, None]
        assert descendants(server.pid) == workers
    assert all("[INFO]" in line for line in (tmp_path / "log").read_text().splitlines())


def test_a_threaded_numpy_job_keeps_its_results(come_and_go, spawn, program):
    job = spawn(sys.executable, program(JOB))
    come_and_go(job.pid, [job.pid])
    assert job.communicate("\n", timeout=60)[0] == "" and job.returncode == 0


def test_older_pools_of_threads_and_memory_are_on_their_lines(program, run, package, tmp_path):
    script = program("""
        import time, numpy as np, pyarrow as pa, pytop

        square = np.ones((1500, 1500))
        square @ square
        with pytop.profile("out.json"):
            began = time.process_time()
            for _ in range(8): square @ square  # @pool
            print(time.process_time() - began)
            kept = pa.allocate_buffer(80 << 20)  # @arrow
    """)
    used = float(run(sys.executable, script, env=package).stdout)
    found = Profile(tmp_path / "out.json")
    assert found.total("cpu_s", script, "pool") == pytest.approx(used, rel=0.15)
    assert found.total("live_bytes", script, "arrow") == pytest.approx(80 * MB, rel=0.02)
