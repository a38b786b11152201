"""--dump through a collector, its options, and hangs on the screen."""

import json
import os
import subprocess

import pytest
from harness import wait_until
from harness.outside import needs_ptrace

pytestmark = [needs_ptrace, pytest.mark.slow]

HUNG = """
    a, b = threading.Lock(), threading.Lock()
    def transfer(card="4111-" + str(1111)):
        with a:
            meet()
            with b: pass
    def audit():
        with b:
            meet()
            with a: pass
    def restless():
        while True:
            time.sleep(0.2)
            time.sleep(0.2)
    start(transfer, audit, restless)
    stay()
"""

LIBRARY = """
#include <unistd.h>
__attribute__((noinline)) void inner_nap(void) { sleep(500); __asm__(""); }
void nap(void) { inner_nap(); __asm__(""); }
__attribute__((noinline)) void inner_spin(void) { for (volatile int i = 0;; i++); }
void spin(void) { inner_spin(); __asm__(""); }
"""


@pytest.fixture
def launcher(pytop, socket_path):
    return [pytop, "-q", "--socket", socket_path]


def test_a_collector_adds_times_and_keeps_locals_out_of_recordings(
    dump, hang, launcher, profile, run, pytop, socket_path, tmp_path
):
    hang(HUNG, *launcher, "-o", "run.pytop", "--record-dir", "kept")
    found = dump(
        "--attach",
        socket_path,
        "--locals",
        until=lambda found: found.threads["transfer"].get("waited_s", 0) > 2,
    )
    assert found.rings() == [{"audit", "transfer"}]
    assert found.threads["transfer"]["frames"][0]["locals"] == {"card": "'4111-1111'"}
    assert "waited_s" not in found.threads["restless"] and "pytop-sampler" not in found.threads
    by_pid = dump("-p", found.process["pid"])
    assert by_pid.threads["audit"]["waited_s"] > 2

    def events(source):
        return [event["text"] for event in profile("--open", source).json["events"]]

    for source in ("run.pytop", "kept"):
        texts = wait_until(lambda source=source: events(source), "the deadlock's event")
        assert texts == ["deadlock at program.py:6 and program.py:10 (transfer, audit)"]
        assert "deadlock at program.py:6" in run(pytop, "--open", source).stdout
    for path in [tmp_path / "run.pytop", *tmp_path.glob("kept/*")]:
        stream = subprocess.run(["zstd", "-dc", path], capture_output=True).stdout
        assert b"transfer" in stream and b"4111-1111" not in stream


def test_c_frames_of_a_waiting_and_a_running_thread(
    dump, hang, launcher, program, run, socket_path
):
    source = program(LIBRARY, name="library.c")
    assert run("cc", "-O1", "-shared", "-fPIC", source, "-o", "library.so").returncode == 0
    hang(
        """
        import ctypes
        library = ctypes.CDLL("./library.so")
        def napper(): library.nap()
        def spinner(): library.spin()
        start(napper, spinner)
        stay()
        """,
        *launcher,
    )

    def has(found, name, inner):
        functions = [frame["function"] for frame in found.threads[name]["frames"]]
        wanted = [f"inner_{inner}", inner, name]
        return [function for function in functions if function in wanted] == wanted

    found = dump(
        "--attach",
        socket_path,
        until=lambda found: has(found, "napper", "nap") and has(found, "spinner", "spin"),
    )
    assert found.threads["MainThread"]["frames"][0]["function"] == "stay"


def test_the_screen_raises_an_alert_and_dumps(hang, program, pytop, python, terminal):
    _, path = hang(HUNG)
    window = terminal(pytop, python, path, size=(80, 24))
    screen = window.wait_for("! deadlock at program.py:6 and program.py:10 (transfer, audit)")
    assert screen.is_hot("deadlock at") and "D dump" in screen
    window.press("D")
    assert "4111" not in window.wait_for("Deadlock of 2 threads")
    window.press("v")
    window.wait_for("card = '4111-1111'")
    window.press("j", "j", "Enter")
    window.wait_for("› program.py:6")


def test_the_screen_of_p_names_who_keeps_the_gil(hang, pytop, python, run, terminal):
    if run(python, "-c", "import sys; assert not sys._is_gil_enabled()").returncode == 0:
        pytest.skip("this Python has no GIL")
    process, _ = hang("""
        import ctypes
        def keeper():
            time.sleep(0.05)
            ctypes.PyDLL(None).sleep(500)
        print("ready", flush=True)
        start(keeper)
        while True: time.sleep(0.01)
    """)
    terminal(pytop, "-p", str(process.pid)).wait_for("stuck in C with the GIL at program.py:5")


def test_names_and_values_stay_text(hang, pytop, run):
    process, _ = hang("""
        def work(text="\\x1b]0;title\\x07\\x9b2J"): stay()
        threading.Thread(target=work, name="\\x1b[31mred\\n\\udcff").start()
    """)
    text = run(pytop, "-p", str(process.pid), "--dump", "--locals").stdout
    assert "red" in text and "title" in text
    assert not set(text) & {"\x1b", "\x07", "\x9b", "\udcff"}


def test_files_and_mistakes(hang, pytop, run, tmp_path):
    process, _ = hang("stay()")
    words = [pytop, "-p", str(process.pid), "--dump"]
    done = run(*words, "-o", "d.json", "-o", "d.txt")
    assert (done.returncode, done.stdout) == (0, "")
    assert json.loads((tmp_path / "d.json").read_text())["format"] == "pytop-dump"
    assert "Thread MainThread" in (tmp_path / "d.txt").read_text()
    run(*words, "--locals", "-o", "secret.txt")
    assert (tmp_path / "secret.txt").stat().st_mode & 0o777 == 0o600
    mistakes = {
        "text or JSON": [*words, "-o", "d.html"],
        "--inject does not go with --dump": [*words, "--inject"],
        "--locals needs --dump": [*words[:-1], "--locals"],
        "--dump needs -p": [pytop, "--dump"],
        "--dump does not go with a command": [pytop, "--dump", "true"],
        "no such process": [pytop, "--dump", "-p", "2147483647"],
    }
    for message, command in mistakes.items():
        done = run(*command)
        assert (done.returncode, message in done.stderr) == (125, True), done.stderr


def test_a_process_in_a_container(dump, hang, namespaces):
    process, _ = hang(HUNG, *namespaces)
    found = dump("-p", process.pid, until=lambda found: found.rings())
    assert found.rings() == [{"audit", "transfer"}]
    assert os.path.exists(f"/proc/{found.process['pid']}/task/{found.threads['audit']['tid']}")
