"""`pytop -p --inject`, on programs that were started without pytop."""

import os
import re
import shutil
import signal
import textwrap
from pathlib import Path

import pytest
from harness import Profile, about_megabytes, descendants, wait_until
from harness.outside import has_agent, needs_ptrace

pytestmark = needs_ptrace

# It allocates at a signal, and never lets go of the GIL.
WORK = """
    import os, signal, sys, threading, time

    kept, orders = [], []
    signal.signal(signal.SIGUSR1, lambda *_: orders.append(1))

    def work():
        while True:
            if orders and orders.pop():
                kept.append([bytes(200) + b"%d" % n for n in range(100_000)])  # @keep
            for n in range(10_000): n << 200  # @spin

    print(flush=True)
"""
KEPT_MB = 25


@pytest.fixture
def version(run, python):
    return int(run(python, "-c", "import sys; print(sys.version_info[1])").stdout)


def folders_of(pid):
    """Those that the process has loaded an agent from."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    return {f"/proc/{pid}/root{path}" for path in re.findall(r" (\S+)/libpytop.so", maps)}


def assert_memory_is_seen(watcher, script, *pids):
    wait_until(lambda: all(has_agent(pid) for pid in pids), "the agents")
    for pid in pids:
        os.kill(pid, signal.SIGUSR1)
    wanted = about_megabytes(KEPT_MB * len(pids))
    return watcher.until(
        lambda found: (
            found.total("live_bytes", script, "keep") == wanted
            and found.total("python_s", script, "spin") > 0.05
        ),
        "the memory",
    )


def assert_agent_leaves(pid):
    wait_until(lambda: not has_agent(pid), "the agent's thread to end")
    (folder,) = folders_of(pid)
    wait_until(lambda: not os.path.exists(folder), "its files to go")


def test_a_process_and_its_worker_take_the_agent_again_and_again(spawn, watch, program, python):
    script = program(f"{WORK}\n    os.fork()\n    print(flush=True)\n    work()")
    target = spawn(python, script)
    target.stdout.readline()
    pids = target.pid, *descendants(target.pid)
    for ending in signal.SIGINT, signal.SIGKILL:
        watcher = watch(target.pid, "--inject")
        found = assert_memory_is_seen(watcher, script, *pids)
        assert {process["pid"] for process in found.processes} == set(pids)
        (notice,) = found.json["notices"]
        assert re.match(r"memory is counted since \d\d:\d\d:\d\d", notice["text"])
        watcher.process.send_signal(ending)
        for pid in pids:
            assert_agent_leaves(pid)
    assert target.poll() is None


def test_a_master_that_takes_it_last_is_above_its_worker(pytop, spawn, terminal, program, python):
    script = program(f"{WORK}\n    if os.fork(): print(flush=True); input()\n    work()")
    target = spawn(python, script)
    target.stdout.readline()
    (worker,) = descendants(target.pid)
    window = terminal(pytop, "-p", str(target.pid), "--inject")
    window.wait_for("memory is counted since")
    print(file=target.stdin)
    window.press("6")
    window.wait_for(re.compile(rf"{target.pid} .*\n.*\n.* {worker} .*└"))


def test_a_busy_thread_takes_it_while_the_main_one_waits(spawn, watch, program, python, version):
    if version < 12:
        pytest.skip("only the main thread runs pending calls")
    script = program(f"{WORK}\n    threading.Thread(target=work).start()\n    time.sleep(1000)")
    target = spawn(python, script)
    watcher = watch(target.pid, "--inject")
    wait_until(lambda: has_agent(target.pid), "the agent")
    watcher.until(lambda found: found.total("alloc_bytes", script, "spin"), "allocations")


@pytest.fixture
def refusal(pytop, run, tmp_path):
    """refusal(pid) gives the reason, having checked that the process was read from outside."""

    def refuse(pid):
        output = tmp_path / "outside.json"
        ended = run(pytop, "-q", "--duration=1", "--inject", f"-p{pid}", "-o", output)
        assert ended.returncode == 0
        assert Profile(output).total("cpu_s") + Profile(output).total("wait_s") > 0.2
        assert "alloc_bytes" not in Profile(output).json["totals"]
        (reason,) = re.findall(rf"^pytop: process {pid} cannot take the agent.*", ended.stderr)
        return reason

    return refuse


def test_a_call_that_is_not_taken_does_nothing_later(spawn, refusal, watch, program, python):
    script = program(f"{WORK}\n    for _ in 1, 2: input(); print(flush=True)\n    work()")
    target = spawn(python, script)
    for _ in 1, 2:
        assert "ran no bytecode" in refusal(target.pid)
    print(file=target.stdin)
    assert target.stdout.readline() == "\n" and not folders_of(target.pid)
    assert "ran no bytecode" in refusal(target.pid)
    print(file=target.stdin)
    assert_memory_is_seen(watch(target.pid, "--inject"), script, target.pid)


def test_a_withdrawn_call_does_not_change_how_ctrl_c_ends_it(spawn, refusal, python):
    target = spawn(python, "-c", "import time; print(flush=True); time.sleep(1000)")
    refusal(target.pid)
    target.send_signal(signal.SIGINT)
    assert target.wait() == -signal.SIGINT


def test_it_may_change_its_rights_as_pytop_leaves(spawn, pytop, run, program, python):
    script = program("""
        import ctypes
        keep_capabilities, prctl = 8, ctypes.CDLL(None).prctl
        print(flush=True)
        while True: prctl(keep_capabilities, 0, 0, 0, 0)
    """)
    target = spawn(python, script)
    for _ in range(5):
        assert run(pytop, "-q", "--inject", "--duration=0.15", f"-p{target.pid}").stderr == ""
        wait_until(lambda: target.poll() or not has_agent(target.pid), "the agent to leave")
    assert target.poll() is None


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root")
def test_a_child_does_not_pass_on_a_library_from_anothers_folder(spawn, watch, program, python):
    script = program("""
        import os, subprocess, sys, time
        if sys.argv[1:]:
            print(flush=True)
            input()
            os.execvp("sh", ["sh", "-c", "grep -c libpytop /proc/$$/maps; :"])
        print(flush=True)
        while not os.path.exists("go"): time.sleep(0.01)
        subprocess.run([sys.executable, __file__, "child"])
    """)
    target = spawn(python, script)
    watcher = watch(target.pid, "--inject")
    wait_until(lambda: has_agent(target.pid), "the agent")
    (folder,) = folders_of(target.pid)
    library = Path(folder, "libpytop.so").read_bytes()
    script.with_name("go").touch()
    target.stdout.readline()
    watcher.interrupt()
    assert_agent_leaves(target.pid)
    os.mkdir(folder)
    try:
        Path(folder, "libpytop.so").write_bytes(library)
        Path(folder, "socket").touch()
        os.chown(folder, 65534, 65534)
        print(file=target.stdin)
        assert target.stdout.readline() == "0\n"
    finally:
        shutil.rmtree(folder)


def test_remote_debugging_that_is_off_stays_off(spawn, refusal, program, python, version):
    if version < 14:
        pytest.skip("it can be turned off from 3.14")
    target = spawn(python, "-Xdisable-remote-debug", program(f"{WORK}\n    work()"))
    assert "remote debugging" in refusal(target.pid) and not folders_of(target.pid)


def test_a_seccomp_filter_is_not_put_to_the_test(spawn, refusal, program, python, root):
    script = program(f"""
    import sys
    sys.path.insert(0, "{root}/tests/checks/behaviour")
    from _seccomp import ALLOW, KILL, confiner
    assert confiner("clone clone3 openat", KILL, ALLOW)(1) == 0
    {WORK}
    work()
    """)
    target = spawn(python, "-B", script)
    assert "seccomp" in refusal(target.pid) and target.poll() is None


def test_the_reason_of_a_process_that_cannot_load_it_is_passed_on(spawn, refusal, program, python):
    script = program(f"""{WORK}
    def forbid(event, details):
        if event == "import" and details[0] == "pytop":
            raise ImportError("not in this shop")
    sys.addaudithook(forbid)
    work()
    """)
    assert refusal(spawn(python, script).pid).endswith("not in this shop")


def test_a_container_with_a_tmp_of_its_own(spawn, watch, namespaces, program, python):
    outer = program(f"{WORK}\n    work()")
    # The first of them cannot hold a library.
    setup = 'mount -t tmpfs -o noexec none /tmp; mount -t tmpfs none /dev/shm; cp "$2" /dev/shm'
    command = f'{setup}; exec "$1" /dev/shm/"$2"'
    launcher = spawn(*namespaces, "sh", "-ec", command, "sh", python, outer.name)
    (pid,) = descendants(launcher.pid)
    watcher = watch(launcher.pid, "--inject")
    wait_until(lambda: has_agent(pid), "the agent")
    os.kill(pid, signal.SIGUSR1)
    inner, wanted = f"/dev/shm/{outer.name}", about_megabytes(KEPT_MB)
    watcher.until(lambda found: found.total("live_bytes", inner) == wanted, "the memory")
    watcher.interrupt()
    assert_agent_leaves(pid)


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="it takes root")
def test_root_gives_it_to_another_users_process(spawn, watch, run, socket_path):
    script = socket_path.with_name("app.py")
    script.write_text(textwrap.dedent(f"{WORK}\n    work()"))
    script.parent.chmod(0o755)
    user = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"
    target = spawn(*user, "/usr/bin/python3", script)
    watcher = watch(target.pid, "--inject")
    assert_memory_is_seen(watcher, script, target.pid)
    (folder,) = folders_of(target.pid)
    assert run(*user, "touch", f"{folder}/mine").returncode != 0
    watcher.interrupt()
    assert_agent_leaves(target.pid)


def test_a_key_loads_it_after_saying_what_it_will_do(pytop, spawn, terminal, program, python):
    target = spawn(python, program(f"{WORK}\n    work()"))
    window = terminal(pytop, "-p", str(target.pid), size=(80, 24))
    window.wait_for("press A")
    window.press("A")
    window.wait_for("has it load a library")
    window.press("Escape")
    window.wait_for(lambda screen: "load a library" not in screen)
    assert not folders_of(target.pid)
    window.press("A", "y")
    window.wait_for("memory is counted since")
    target.send_signal(signal.SIGUSR1)
    screen = window.wait_for(re.compile(r"\+2\d .*program.py:9"))
    assert "need the agent" not in screen and "killed" not in screen
    window.press("q")
    assert_agent_leaves(target.pid)
