"""--record-dir, --keep, --from and --to, and the past on the screen."""

import datetime
import gzip
import os
import re
import shutil
import signal
import subprocess
import time

import pytest
from harness import MB, Profile, about_megabytes, running, wait_until

pytestmark = pytest.mark.slow

QUICK = "import time; time.sleep(0.1)"
SPIKE = """
    import time
    from burn import burn
    early = bytearray(b"x") * (60 << 20)  # @early
    time.sleep(5)  # @calm
    began = time.time()
    late = bytearray(b"x") * (200 << 20)  # @late
    burn(3)  # @spike
    print(began, time.time())
    time.sleep(1)
"""


def clock(unix_s, form="%H:%M:%S"):
    return datetime.datetime.fromtimestamp(unix_s).strftime(form)


@pytest.fixture(scope="module")
def spike(pytop, python, root, tmp_path_factory):
    """A folder with `kept` and `run.pytop`, and when its spike began and ended."""
    folder = tmp_path_factory.mktemp("spike")
    (folder / "app.py").write_text(re.sub(r"(?m)^    ", "", SPIKE.lstrip("\n")))
    shutil.copy(root / "tests/e2e/harness/burn.py", folder)
    command = [pytop, "-q", "--record-dir", "kept", "-o", "run.pytop", "-o", "run.json"]
    printed = subprocess.check_output([*command, python, "app.py"], cwd=folder, timeout=120)
    return folder, *map(float, printed.split())


def test_a_spike_is_found_and_cut_out(spike, profile, pytop, run, terminal, tmp_path):
    """One test, since each worker that took part would make the recording again."""
    folder, began, ended = spike
    app, kept, live = folder / "app.py", folder / "kept", Profile(folder / "run.json")
    whole = profile("--open", kept)
    for field in ("cpu_s", "wait_s", "live_bytes", "peak_bytes", "at_peak_bytes"):
        assert whole.total(field) == pytest.approx(live.total(field))
    events = {event["kind"]: event for event in whole.json["events"]}
    assert events["memory_jump"]["line"] == 6
    assert events["memory_jump"]["unix_s"] == pytest.approx(began, abs=2)
    assert profile("--open", folder / "run.json").json["events"] == live.json["events"]

    for source in (kept, folder / "run.pytop"):
        calm = profile("--open", source, "--from", "2", "--to", clock(began - 1))
        assert calm.total("cpu_s", app, "spike") == calm.total("live_bytes", app) == 0
        assert calm.total("wait_s", app, "calm") == pytest.approx(calm.json["elapsed_s"], abs=0.3)
        assert calm.total("resident_bytes", app, "early") == about_megabytes(60)
        assert calm.json["totals"]["rss_peak_bytes"] < 100 * MB
        assert calm.json["window"]["from_s"] == pytest.approx(2, abs=0.3)
        rest = profile("--open", source, "--from", clock(began - 1, "%FT%T"), "-o", "part.pytop")
        assert rest.total("cpu_s", app, "spike") == live.total("cpu_s", app, "spike")
        assert rest.total("live_bytes", app, "late") == about_megabytes(200)
        again = profile("--open", "part.pytop")
        for field in ("cpu_s", "wait_s", "live_bytes", "resident_bytes", "at_peak_bytes"):
            assert again.total(field) == pytest.approx(rest.total(field))
        assert rest.json["totals"]["resident_peak_bytes"] >= rest.total("at_peak_bytes")
    assert (
        "would replace" in run(pytop, "--open", "part.pytop", "--to=1", "-o", "part.pytop").stderr
    )

    run(pytop, "--open", kept, "--from", "2", "--to", "4", "-o", "part.html", "-o", "part.folded")
    assert clock(live.json["start_unix_s"] + 3, "%F") in (tmp_path / "part.html").read_text()
    assert "burn" not in (tmp_path / "part.folded").read_text()
    assert f"{clock(events['memory_jump']['unix_s'])}, for" in run(pytop, "--open", kept).stdout
    for words in (["--from", "600"], ["--to", clock(began - 3600)], ["--from", "4", "--to", "3"]):
        refused = run(pytop, "--open", kept, *words)
        assert (
            refused.returncode == 125
            and clock(live.json["start_unix_s"], "%F %H") in refused.stderr
        )
    assert "has no times" in run(pytop, "--open", folder / "run.json", "--from", "1").stderr

    window = terminal(pytop, "--open", kept, size=(80, 24))
    window.wait_for("E events")
    window.press("E")
    assert "started: " in window.wait_for("memory rose from")
    window.type("/memory rose")
    window.press("Enter", "Enter")
    screen = window.wait_for(lambda screen: " past " in screen and "late = " in screen)
    assert clock(events["memory_jump"]["unix_s"], "%b %d") in screen.lines[0]
    window.type(f"t{clock(began + 1)} to {clock(ended)}")
    window.press("Enter", "C")
    window.wait_for(re.compile(r"against .*\n.*\n.*all lines\n.* app.py:7"))
    window.type("t600")
    window.press("Enter")
    window.wait_for("600 is outside the run, which covers")


def test_a_stopped_child_does_not_stretch_a_part(profile, program, python):
    app = program("""
        import os, signal, time
        child = os.fork()
        if not child:
            time.sleep(600)
        time.sleep(0.7)
        os.kill(child, signal.SIGSTOP)
        time.sleep(5)  # @parent
        os.kill(child, signal.SIGCONT)
        time.sleep(0.7)
        os.kill(child, signal.SIGKILL)
    """)
    profile("--record-dir", "kept", python, app)
    part = profile("--open", "kept", "--from", "2", "--to", "4")
    assert part.json["elapsed_s"] == pytest.approx(2, abs=0.5)
    assert part.total("wait_s", app, "parent") == pytest.approx(2, abs=0.5)
    assert part.total("wait_s") < 5


def test_restarts_add_files_and_open_as_one_run(profile, python, pytop, run, tmp_path):
    for _ in range(3):
        profile("--record-dir", "a/b", python, "-c", QUICK)
    first, *others = sorted(tmp_path.glob("a/b/*.pytop"))
    assert len(others) == 2
    first.with_name(f"{first.name}.gz").write_bytes(gzip.compress(first.read_bytes()))
    assert len(profile("--open", "a/b").processes) == 3
    first.unlink()
    assert profile("--open", "a/b/").total("wait_s") == pytest.approx(0.3, abs=0.15)
    assert run(pytop, "--diff", "a/b", others[0]).returncode == 0
    assert "no recordings of --record-dir" in run(pytop, "--open", "a").stderr


def test_mistakes_stop_the_launch(pytop, run, tmp_path):
    (tmp_path / "file").touch()
    mistakes = {
        "cannot record in file: Not a directory": ["--record-dir", "file"],
        "--keep needs --record-dir": ["--keep", "1G"],
        "at least 16K": ["--record-dir", "d", "--keep", "10"],
        "such as 500M": ["--record-dir", "d", "--keep", "1 gallon"],
        "--from does not go with a command": ["--from", "3"],
    }
    for message, words in mistakes.items():
        done = run(pytop, *words, "touch", "ran")
        assert (done.returncode, message in done.stderr) == (125, True), done.stderr
    assert not (tmp_path / "ran").exists()
    for size in ("500m", "1.5 GB", "2GiB", "100000"):
        assert run(pytop, "-q", "--record-dir", "d", "--keep", size, "true").returncode == 0


def recorded_until(profile, pytop, run, folder):
    """The calendar time that the folder reaches, or 0."""
    if run(pytop, "--open", folder).returncode:
        return 0
    opened = profile("--open", folder).json
    return opened["start_unix_s"] + opened["elapsed_s"]


def test_a_sigkill_loses_only_the_last_seconds(profile, python, pytop, run, tmp_path):
    command = [pytop, "-q", "--record-dir", "kept", python, "-c", "import time; time.sleep(600)"]
    with running(command, cwd=tmp_path):
        began = time.time()
        wait_until(lambda: recorded_until(profile, pytop, run, "kept") > began + 1, "the recorder")
        killed = time.time()
    assert recorded_until(profile, pytop, run, "kept") > killed - 5


def test_every_way_to_watch_can_record(
    agent, profile, program, python, pytop, run, socket_path, terminal, tmp_path
):
    app = program("import sys, time\ntime.sleep(0.3)\nprint(flush=True)\nsys.stdin.read(1)")
    variables = {"LD_PRELOAD": agent, "PYTOP_SOCKET": socket_path, "PYTOP_RECORD_DIR": "preloaded"}
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    environment = {**os.environ, **variables}
    with running([python, app], env=environment, cwd=tmp_path, **pipes) as preloaded:
        preloaded.stdout.readline()
        run(pytop, "--attach", socket_path, "--record-dir", "attached", "--duration", "0.5")
        preloaded.communicate(b"x")
    wait_until(lambda: not socket_path.exists(), "the collector to end")
    window = terminal(pytop, "--record-dir", "screen", python, "-c", QUICK)
    window.wait_for("finished")
    window.press("q")
    assert window.wait_for_exit() == 0
    for folder in ("preloaded", "attached", "screen"):
        wait_until(lambda folder=folder: recorded_until(profile, pytop, run, folder), folder)
        wait_until(lambda folder=folder: profile("--open", folder).total("wait_s") > 0, folder)
    wrong = run(python, "-c", "print(1)", env={**variables, "PYTOP_KEEP": "lots"})
    assert (wrong.stdout, "not recording: bad value 'lots'" in wrong.stderr) == ("1\n", True)


FILLER = """
    import glob, os, random, sys, time
    def work(seconds, until=lambda: False):
        end = time.time() + seconds
        while time.time() < end and not until():
            exec(compile("\\n" * random.randrange(999) + "time.sleep(0.02)", "/made.py", "exec"))
    work(60, lambda: glob.glob("disk/kept/*"))
    work(1.5)
    with open("disk/filler", "wb", buffering=0) as filler:
        try:
            while True: filler.write(bytes(4096))
        except OSError: pass
    work(60, lambda: "pause" in open("errors").read())
    work(2)
    before = set(glob.glob("disk/kept/*"))
    os.remove("disk/filler")
    work(60, lambda: set(glob.glob("disk/kept/*")) - before)
    work(0.5)
    sys.exit(7)
"""


def test_a_full_disk_pauses_it_and_leaves_a_marked_gap(
    namespaces, profile, program, python, pytop, run, tmp_path
):
    (tmp_path / "disk").mkdir()
    script = """mount -t tmpfs -o size=4m none disk || exit
        "$@" 2>errors; status=$?; cp -r disk/kept .; exit $status"""
    words = [pytop, "-q", "--record-dir", "disk/kept", python, program(FILLER)]
    assert run(*namespaces, "sh", "-c", script, "sh", *words).returncode == 7
    assert (tmp_path / "errors").read_text().count("No space left on device") == 1
    opened = profile("--open", "kept")
    (gap,) = [event for event in opened.json["events"] if event["kind"] == "gap"]
    assert "No space left" in gap["text"] and gap["duration_s"] > 2
    assert gap["unix_s"] > opened.json["start_unix_s"]
    recorded_s = opened.total("wait_s") + opened.total("cpu_s")
    assert recorded_s == pytest.approx(opened.json["elapsed_s"] - gap["duration_s"], abs=1)


def test_removals_that_free_nothing_stop(namespaces, profile, python, pytop, run, tmp_path):
    for _ in range(4):
        profile("--record-dir", "old", python, "-c", "pass")
    (tmp_path / "disk").mkdir()
    script = """mount -t tmpfs -o size=4m none disk || exit
        cp -r old disk/kept; cp -rl disk/kept disk/backup; cat /dev/zero > disk/filler
        "$@"; ls disk/kept"""
    words = [pytop, "-q", "--record-dir", "disk/kept", python, "-c", "import time; time.sleep(1)"]
    assert len(run(*namespaces, "sh", "-c", script, "sh", *words).stdout.split()) == 3


def test_a_daemon_goes_on_being_recorded(profile, program, python, pytop, run, tmp_path):
    app = program("""
        import os, time
        if not os.fork():
            os.setsid(); os.closerange(0, 3)
            open("pid", "w").write(str(os.getpid()))
            time.sleep(60)
    """)
    assert "go on being recorded" in run(pytop, "--record-dir", "kept", python, app).stderr
    left = time.time()
    wait_until(lambda: recorded_until(profile, pytop, run, "kept") > left + 0.5, "the recorder")
    os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
