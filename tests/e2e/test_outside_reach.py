"""Which processes `pytop -p` can reach, how it leaves them, and what it says of the others."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import MB, descendants, wait_until
from harness.outside import needs_ptrace

pytestmark = needs_ptrace

SPINNER = """
    import threading
    def spin():
        print(flush=True)
        while True: total = 7 ** 99  # @spin
    threading.Thread(target=spin, name="spinner").start()
"""
KEEPER = """
    import sys
    kept = bytearray(40 << 20)  # @kept
    print(flush=True)
    sys.stdin.readline()  # @idle
"""
FUTURE_PYTHON = """
    #include <unistd.h>
    const unsigned long Py_Version = 0x036300f0;
    const char *Py_GetVersion(void) { return ""; }
    int main(void) { return write(1, "\\n", 1) + pause(); }
"""
# Loads each library in turn, and starts Python from the one that the first word numbers.
HOST = """
    #include <dlfcn.h>
    #include <stdlib.h>
    int main(int count, char **words) {
        void *libraries[] = {dlopen(words[2], RTLD_NOW), dlopen(words[3], RTLD_NOW)};
        int (*start)(int, char **) = dlsym(libraries[atoi(words[1])], "Py_BytesMain");
        return start(count - 4, words + 4);
    }
"""
LIBPYTHON = "from sysconfig import get_config_var as v; print(v('LIBDIR') + '/' + v('INSTSONAME'))"


def spinning(script):
    return lambda profile: profile.total("python_s", script, "spin") > 0.05


def refusal(ended):
    assert (ended.returncode, ended.stdout) == (125, "")
    assert re.fullmatch(r"pytop: .*\n", ended.stderr)
    return ended.stderr


def test_a_duration_gives_a_report_and_leaves_the_target_alone(spawn, run, pytop, program, python):
    target = spawn(python, program(KEEPER))
    task = Path(f"/proc/{target.pid}")

    def traces():
        return [(task / name).read_text() for name in ("schedstat", "maps")]

    wait_until(lambda: (task / "syscall").read_text().split()[1:2] == ["0x0"], "the read")
    before = traces()
    ended = run(pytop, "--headless", "--duration", "0.4", "-p", str(target.pid))
    assert (ended.returncode, ended.stdout) == (0, "")
    assert "sys.stdin.readline()" in ended.stderr
    assert "memory and copies need the agent" in ended.stderr
    assert traces() == before, "it has been woken, or given a mapping"


def test_the_screen_shows_what_is_not_measured(spawn, terminal, pytop, program, python):
    target = spawn(python, program(SPINNER))
    window = terminal(pytop, "-p", str(target.pid))
    screen = window.wait_for(lambda screen: screen.is_hot("total = 7"))
    assert re.search(r"RSS +[\d.]+ MB", screen.text)
    assert " - " in screen.line("total = 7")
    assert "memory and copies need the agent" in screen
    window.press("6")
    window.wait_for("spinner")
    window.press("q")
    assert window.wait_for_exit() == 0
    assert f"pytop -p {target.pid}" in window.screen(scrollback=True)
    assert target.poll() is None


def test_a_killed_pytop_leaves_no_reader(spawn, watch, program, python):
    watcher = watch(spawn(python, program(KEEPER)).pid)
    (reader,) = descendants(watcher.process.pid)
    watcher.process.kill()
    wait_until(lambda: not Path(f"/proc/{reader}/exe").exists(), "the reader to end")


def test_only_python_descendants_prolong_the_run(spawn, watch, program, python):
    target = spawn("sh", "-c", 'sleep 1000 & exec "$@"', "sh", python, program(KEEPER))
    watcher = watch(target.pid)
    target.stdin.close()
    assert [process["pid"] for process in watcher.end().processes] == [target.pid]


def test_a_container_is_read_through_its_own_root(spawn, watch, namespaces, program, python):
    outer = program(SPINNER)
    hidden = outer.parent / "hidden"
    hidden.mkdir()
    script = 'mount -t tmpfs none hidden && cp "$2" hidden/app.py && exec "$1" hidden/app.py'
    launcher = spawn(*namespaces, "sh", "-c", script, "sh", python, outer)
    watcher = watch(launcher.pid)
    result = watcher.until(lambda profile: profile.total("python_s", hidden / "app.py"), "work")
    assert not list(hidden.iterdir())
    assert any("7 ** 99" in row["source"] for row in result.rows(hidden / "app.py"))
    assert [process["pid"] for process in result.processes] == descendants(launcher.pid)


def test_a_replaced_interpreter_and_an_edited_source(spawn, watch, run, program, python, tmp_path):
    script, copy = program(SPINNER), tmp_path / "interpreter"
    prefix = run(python, "-c", "import sys; print(sys.base_prefix, end='')").stdout
    shutil.copy(python, copy)
    target = spawn("env", f"PYTHONHOME={prefix}", copy, script)
    copy.unlink()
    copy.write_text("not a program any more")

    def is_later_than_the_start():
        script.write_text(script.read_text())
        return script.stat().st_mtime > copy.stat().st_mtime + 0.05

    wait_until(is_later_than_the_start)
    watcher = watch(target.pid, "-o", tmp_path / "report.txt")
    watcher.until(spinning(script), "work")
    watcher.interrupt()
    assert "edited" in (tmp_path / "report.txt").read_text()


@pytest.mark.parametrize("other", ["copy", "future"])
@pytest.mark.parametrize("place", [0, 1])
def test_an_unused_python_is_passed_over(
    spawn, watch, run, program, python, tmp_path, other, place
):
    used, unused = Path(run(python, "-c", LIBPYTHON).stdout.strip()), tmp_path / "unused.so"
    if ".so" not in used.name or not used.exists():
        pytest.skip("this Python has no shared library")
    if other == "copy":
        shutil.copy(used, unused)
    else:
        run("cc", "-shared", "-fPIC", "-o", unused, program(FUTURE_PYTHON, "future.c"))
    run("cc", "-o", "host", program(HOST, "host.c"), "-ldl")
    libraries = [unused, used] if place else [used, unused]
    script = program(SPINNER)
    target = spawn(tmp_path / "host", str(place), *libraries, python, script)
    assert str(unused) in Path(f"/proc/{target.pid}/maps").read_text()
    watch(target.pid).until(spinning(script), "its line")


def test_the_header_starts_from_what_the_process_already_was(
    spawn, terminal, pytop, program, python
):
    script = program("""
        import os, time
        kept = b"x" * (100 << 20)
        if os.fork():
            time.sleep(2)
            print(flush=True)
        time.sleep(1000)
    """)
    window = terminal(pytop, "-p", str(spawn(python, script).pid))
    seconds = set()

    def has_held_for_a_while(screen):
        if found := re.search(r"up 00:(\d\d).* RSS +1\d\d", screen.text, re.DOTALL):
            seconds.add(int(found[1]))
            assert re.search(r"peak 1\d\d MB", screen.text), "the fork's pages count once"
            assert not re.search(r"growth +[-+][1-9]", screen.text)
        return len(seconds) > 1

    window.wait_for(has_held_for_a_while)
    assert min(seconds) >= 2


def test_a_process_whose_first_thread_has_left(spawn, watch, program, python):
    script = program(SPINNER + "    import ctypes; ctypes.CDLL(None).pthread_exit(None)\n")
    target = spawn(python, script)
    wait_until(lambda: ") Z " in Path(f"/proc/{target.pid}/stat").read_text())
    thread = max(int(task.name) for task in Path(f"/proc/{target.pid}/task").iterdir())
    result = watch(thread).until(spinning(script), "work")
    assert [process["pid"] for process in result.processes] == [target.pid]


@pytest.mark.parametrize("launched", [True, False])
def test_an_agent_is_used(spawn, watch, pytop, agent, program, python, socket_path, launched):
    # Only the process's memory then says where a socket with a relative name is.
    script = program('    import os; os.chdir("/")' + KEEPER)
    bare = ["env", "-C", socket_path.parent, f"LD_PRELOAD={agent}", "PYTOP_SOCKET=app.sock"]
    target = spawn(*([pytop, "-q"] if launched else bare), python, script)
    watcher = watch(target.pid)
    watcher.until(lambda profile: profile.total("live_bytes", script, "kept") > 30 * MB, "memory")
    target.communicate("\n")
    watcher.end()


def test_what_cannot_be_profiled(spawn, run, pytop, program, tmp_path):
    source = program(FUTURE_PYTHON, "future.c")
    subprocess.run(
        ["cc", "-rdynamic", "-Wl,--hash-style=sysv", "-o", tmp_path / "future", source], check=True
    )
    other, future = spawn("sh", "-c", "echo; exec sleep 1000"), spawn(tmp_path / "future")
    assert "(sleep) is not Python" in refusal(run(pytop, "-p", str(other.pid)))
    assert "3.99.0 is not supported" in refusal(run(pytop, "-p", str(future.pid)))
    other.kill()
    os.waitid(os.P_PID, other.pid, os.WEXITED | os.WNOWAIT)
    assert "has ended" in refusal(run(pytop, "-p", str(other.pid)))


def test_a_denial_names_the_ways_out(spawn, run, pytop):
    private = "import ctypes; ctypes.CDLL(None).prctl(4, 0); print(flush=True); input()"
    target = spawn(sys.executable, "-c", private)
    powerless = [] if os.geteuid() else ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    message = refusal(run(*powerless, pytop, "-p", str(target.pid)))
    assert "permission denied" in message
    assert "SYS_PTRACE" in message


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["-p", "2147483647"], "no such process"),
        (["-p", "0"], "bad value"),
        (["-p", "python"], "bad value"),
        (["-p"], "needs a value"),
        (["-p", "2147483647", "-p", "2147483646"], "give one of them"),
        (["-p", "2147483647", "python"], "runs no command"),
    ],
)
def test_a_bad_pid(run, pytop, words, cause):
    assert cause in refusal(run(pytop, *words))
