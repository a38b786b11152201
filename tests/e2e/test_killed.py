"""Whether a process was killed, by which signal, and whether for memory."""

import os
import signal
from pathlib import Path

import pytest
from harness import MB, wait_until

KEEPS_STATUS = tuple(map(int, os.uname().release.split("-")[0].split(".")[:2])) >= (6, 15)

# The parent leaves its children unreaped, so that every kernel still has their status.
FATES = """
    import os, resource, signal, time
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    def child(end):
        if not (pid := os.fork()):
            time.sleep(0.2)
            end()
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        print(pid, flush=True)
    child(lambda: os.kill(os.getpid(), signal.SIGKILL))
    child(lambda: os.kill(os.getpid(), signal.SIGSEGV))
    child(lambda: os._exit(3))
    child(lambda: os.execv("/bin/true", ["true"]))
    print(os.getpid(), flush=True)
    time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)
"""


def endings(result):
    by_pid = {p["pid"]: (p["killed"], p["exit_signal"], p["oom_killed"]) for p in result.processes}
    return [by_pid[int(pid)] for pid in result.run.stdout.split()]


def test_each_ending_is_told_everywhere(program, profile, python, pytop, run, terminal):
    result = profile("-o", "run.pytop", python, program(FATES), status=-signal.SIGTERM)
    assert endings(result) == [
        (True, signal.SIGKILL, False),
        (True, signal.SIGSEGV, False),
        (False, None, False),
        (False, None, False),
        (True, signal.SIGTERM, False),
    ]
    killed, crashed, *_ = result.run.stdout.split()
    for name in ("run.pytop", "profile-1.json"):
        opened = profile("--open", name)
        opened.run = result.run
        assert endings(opened) == endings(result)
        report = " ".join(run(pytop, "--open", name).stdout.split())
        assert f"process {killed} was killed by SIGKILL" in report
    window = terminal(pytop, "--open", "run.pytop", size=(80, 24))
    window.wait_for(f"! process {crashed} was killed by SIGSEGV")
    window.press("6")
    window.wait_for(f"{killed} SIGKILL")


def test_a_pools_worker_that_is_reaped_at_once(program, profile, python):
    path = program("""
        import multiprocessing, os, signal, time
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pid = pool.apply(os.getpid)
            pool.apply_async(time.sleep, [60])
            time.sleep(0.3)
            os.kill(pid, signal.SIGKILL)
            assert pool.apply(os.getpid) != pid
        print(pid)
    """)
    ((killed, number, oom),) = endings(profile(python, path))
    assert (killed, oom) == (True, False)
    assert number == signal.SIGKILL or (number is None and not KEEPS_STATUS)


@pytest.fixture
def small_cgroup():
    """A new cgroup of 96 MB under the test's own."""
    rows = dict(row.split(":", 2)[1:] for row in Path("/proc/self/cgroup").read_text().split())
    own, limit = (
        (f"memory{rows['memory']}", "memory.limit_in_bytes")
        if "memory" in rows
        else (f".{rows.get('', '/')}", "memory.max")
    )
    folder = Path("/sys/fs/cgroup", own, f"pytop-test-{os.getpid()}")
    try:
        folder.mkdir()
    except OSError as error:
        pytest.skip(f"cannot make a cgroup: {error}")
    try:
        if not (folder / limit).exists():
            pytest.skip("a new cgroup has no memory controller")
        (folder / limit).write_text(str(96 * MB))
        for name in ("memory.swap.max", "memory.swappiness"):
            if (folder / name).exists():
                (folder / name).write_text("0")
        yield folder
    finally:
        members = folder / "cgroup.procs"
        wait_until(lambda: not members.exists() or not members.read_text(), "an empty cgroup")
        folder.rmdir()


def test_only_the_oom_killers_victim_is_blamed(program, profile, python, pytop, run, small_cgroup):
    path = program("""
        import os, signal, sys, time
        if not (bystander := os.fork()):
            time.sleep(60)
        if not (victim := os.fork()):
            with open(sys.argv[1], "w") as members:
                members.write(str(os.getpid()))
            kept = []
            for _ in range(200):
                kept.append(b"x" * (1 << 20))
                time.sleep(0.015)
            os._exit(0)
        os.waitid(os.P_PID, victim, os.WEXITED | os.WNOWAIT)
        time.sleep(0.3)
        os.kill(bystander, signal.SIGKILL)
        time.sleep(0.3)
        print(victim, bystander)
    """)
    result = profile("-o", "run.pytop", python, path, small_cgroup / "cgroup.procs")
    assert endings(result) == [(True, signal.SIGKILL, True), (True, signal.SIGKILL, False)]
    report = run(pytop, "--open", "run.pytop").stdout
    assert f"process {result.run.stdout.split()[0]} was killed for memory" in report


def test_the_program_itself_is_killed_for_memory(program, profile, python, small_cgroup):
    path = program("""
        import os
        print(os.getpid(), flush=True)
        kept = [b"x" * (1 << 20) for _ in range(200)]
    """)
    enter = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', small_cgroup / "cgroup.procs"]
    result = profile(*enter, python, path, status=-signal.SIGKILL)
    assert endings(result) == [(True, signal.SIGKILL, True)]
