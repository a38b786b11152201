"""Every way of running pytop pushes, and sends its last interval."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (
    about_megabytes,
    about_seconds,
    descendants,
    running,
    tagged_line,
    wait_for_reports,
    wait_until,
)
from harness.outside import has_agent, needs_ptrace

pytestmark = pytest.mark.push

BRIEF = """
    from burn import burn
    burn(0.6)  # @work
"""
ON_CUE = """
    import sys, time
    from burn import burn
    kept = b"x" * (64 << 20)  # @kept
    burn(0.4)  # @before
    print(flush=True)
    sys.stdin.readline()
    burn(0.8)  # @work
    print(flush=True)
    sys.stdin.readline()
"""


def line(script, tag="work"):
    return script, tagged_line(script, tag)


def cue(process):
    process.stdin.write("\n")
    process.stdin.flush()
    return process.stdout.readline()


def await_work(store, script):
    wait_until(lambda: store.seconds("cpu", line(script)) > 0.3, "the last interval")
    assert store.seconds("cpu", line(script)) == about_seconds(0.6)


def helper_of(pid, name="pytop-push"):
    names = {Path(f"/proc/{child}/comm").read_text(): child for child in descendants(pid)}
    return names[f"{name}\n"]


def test_a_long_interval_is_sent_at_exit(pytop, run, program, python, store):
    script = program(f"{BRIEF}    raise SystemExit(3)")
    ended = run(pytop, "-q", *store.option, "--push-interval=86400", python, script)
    assert (ended.returncode, ended.stderr, len(store.requests)) == (3, "", 1)
    assert store.seconds("cpu", line(script)) == about_seconds(0.6)


def test_workers_add_up(pytop, run, program, python, store):
    script = program("""
        import os
        from burn import burn
        child = os.fork()
        burn(0.5)  # @work
        child and os.wait()
    """)
    run(pytop, "-q", *store.option, "--push-interval=0.25", python, script)
    assert store.seconds("cpu", line(script)) == about_seconds(1)
    assert len({repr(each.labels) for each in store.profiles}) == 1


def test_duration_ends_the_pushing(pytop, program, python, store):
    script = program("import sys\nsys.stdin.read()")
    words = [pytop, "-q", *store.option, "--duration=1", python, script]
    with running(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        wait_until(lambda: store.profiles)
        assert process.communicate(b"") == (None, b"")
    assert len(store.requests) == 1 and 0 < store.seconds("wall") < 1.2


@pytest.mark.parametrize("everyone", [False, True])
def test_a_stopped_service_sends_its_last_interval(pytop, program, python, spawn, otlp, everyone):
    script = program(f"""{BRIEF}
    import signal, sys
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    print(flush=True)
    signal.pause()
    """)
    process = spawn(pytop, "-q", *otlp.option, python, script)
    for pid in [helper_of(process.pid)] * everyone + [process.pid]:
        os.kill(pid, signal.SIGTERM)
    assert process.wait(60) == 0
    assert otlp.seconds("cpu", line(script)) == about_seconds(0.6)


def test_the_pod_of_the_guide_pushes(pytop, python, program, root, run, socket_path, pyroscope):
    import yaml

    guide = (root / "docs/deploying.md").read_text()
    pod = yaml.safe_load(re.search(r"```yaml\n(.*?)```", guide, re.DOTALL)[1])["spec"]["template"]
    (container,) = pod["spec"]["containers"]
    settings = {each["name"]: each["name"].lower() for each in container["env"]}
    program("Bearer abc\n", settings["PYTOP_PUSH_AUTH_FILE"])
    script = program(BRIEF, "server.py")
    here = {"pytop": pytop, "python": python, "/tmp/app.sock": socket_path}
    words = [re.sub(r"\$\((\w+)\)", lambda m: settings[m[1]], w) for w in container["command"]]
    words = [pyroscope.url if "://" in word else here.get(word, word) for word in words]
    assert run(*words, env=settings).stderr == ""
    assert pyroscope.seconds("cpu", line(script)) == about_seconds(0.6)
    assert pyroscope.profiles[0].labels.items() >= {("service_name", "shop"), ("node", "node")}
    assert pyroscope.requests[0].headers["Authorization"] == "Bearer abc"


def test_a_daemon_goes_on_being_pushed(pytop, run, program, python, store, tmp_path):
    os.mkfifo(tmp_path / "cue")
    script = program("""
        import os
        from burn import burn
        burn(0.3)  # @start
        if os.fork() == 0:
            os.setsid()
            os.closerange(0, 3)
            open("cue").read()
            burn(0.6)  # @work
    """)
    assert "go on being pushed" in run(pytop, *store.option, python, script).stderr
    by_then = store.seconds("cpu", line(script, "start"))
    (tmp_path / "cue").write_text("")
    await_work(store, script)
    assert by_then == store.seconds("cpu", line(script, "start")) == about_seconds(0.3)


def test_a_bare_preload_takes_variables(agent, run, program, python, socket_path, store):
    script = program(BRIEF)
    program("Bearer abc", "token")
    settings = {
        "LD_PRELOAD": agent,
        "PYTOP_SOCKET": socket_path,
        f"PYTOP_PUSH_{store.protocol.upper()}": store.url,
        "PYTOP_SERVICE": "shop",
        "PYTOP_PUSH_LABELS": "zone=a, team=x%2Cy",
        "PYTOP_PUSH_INTERVAL": 60,
        "PYTOP_PUSH_AUTH_FILE": "token",
    }
    assert run(python, script, env=settings).stderr == ""
    await_work(store, script)
    wanted = {store.service_key: "shop", "zone": "a", "team": "x,y"}
    assert store.profiles[0].labels.items() >= wanted.items()
    assert store.requests[0].headers["Authorization"] == "Bearer abc"


@pytest.mark.parametrize("name", ["PYTOP_PUSH_OTLP", "PYTOP_PUSH_INTERVAL", "PYTOP_PUSH_LABELS"])
def test_a_bad_variable_does_not_stop_a_preloaded_program(
    agent, run, python, socket_path, otlp, name
):
    settings = {"LD_PRELOAD": agent, "PYTOP_SOCKET": socket_path, "PYTOP_PUSH_OTLP": otlp.url}
    ended = run(python, "-c", "print('ran')", env={**settings, name: "nonsense"})
    assert (ended.returncode, ended.stdout) == (0, "ran\n")
    assert ended.stderr.startswith("pytop: not pushing: ") and name in ended.stderr


def test_serve_takes_the_options(pytop, agent, run, program, python, socket_path, store):
    script = program(BRIEF)
    ended = run(pytop, "--serve", socket_path, *store.option, "--service=shop")
    assert (ended.returncode, ended.stderr) == (0, "")
    run(python, script, env={"LD_PRELOAD": agent, "PYTOP_SOCKET": socket_path})
    await_work(store, script)
    assert store.profiles[0].labels[store.service_key] == "shop"


def test_serve_refuses_a_bad_url(pytop, run, socket_path):
    ended = run(pytop, "--serve", socket_path, "--push-otlp=nonsense")
    assert ended.returncode == 125 and "bad URL" in ended.stderr and not socket_path.exists()


def test_attaching_pushes_from_then_on(pytop, program, python, spawn, socket_path, store):
    script = program(ON_CUE)
    process = spawn(pytop, "-q", "--socket", socket_path, python, script)
    wait_for_reports(socket_path)
    words = [pytop, "-q", "--attach", socket_path, *store.option, "--push-interval=0.25"]
    with running(words) as viewer:
        wait_until(lambda: store.profiles)
        cue(process)
        wait_for_reports(socket_path)
        viewer.send_signal(signal.SIGINT)
        assert viewer.wait(60) == 0
    assert store.seconds("cpu", line(script)) == about_seconds(0.8)
    assert store.seconds("cpu", line(script, "before")) == about_seconds(0)
    assert store.total("alloc_space", line(script, "kept")) == 0
    assert store.total("inuse_space", line(script, "kept")) == about_megabytes(64)


@needs_ptrace
def test_a_running_process_is_pushed_without_memory(program, python, spawn, watch, store):
    script = program(ON_CUE)
    process = spawn(python, script)
    watcher = watch(process.pid, *store.option)
    cue(process)
    result = watcher.interrupt()
    assert store.seconds("cpu", line(script)) == about_seconds(0.8)
    assert store.seconds() == pytest.approx(result.total("cpu_s"), abs=0.001)
    assert {each.type for each in store.profiles} == {"cpu", "wall"}


@needs_ptrace
def test_an_injected_process_is_pushed_with_memory(program, python, spawn, watch, otlp):
    script = program("""
        import select, sys
        print(flush=True)
        while not select.select([sys.stdin], [], [], 0.01)[0]: pass
        sys.stdin.readline()
        kept = b"x" * (64 << 20)  # @kept
        print(flush=True)
        sys.stdin.readline()
    """)
    process = spawn(python, script)
    watcher = watch(process.pid, "--inject", *otlp.option, "--push-interval=0.25")
    wait_until(lambda: has_agent(process.pid), "the agent")
    cue(process)
    wait_until(lambda: otlp.total("inuse_space", line(script, "kept")) == about_megabytes(64))
    watcher.interrupt()


def test_the_screen_pushes_and_says_what_was_refused(pytop, terminal, program, python, store):
    store.answers = iter([store.failure(401, "no such\x1b[2J tenant")])
    script = program(f"""
    input()
    {BRIEF}""")
    words = [pytop, *store.option, "--push-interval=0.25", python, script]
    window = terminal("sh", "-c", '"$@"; echo ended $?; read _', "sh", *words, size=(80, 24))
    window.wait_for("was refused: HTTP 401, no such")
    window.press("8", "i", "Enter")
    wait_until(lambda: store.seconds("cpu", line(script)) == about_seconds(0.6), "the work")
    window.wait_for("finished: exit 0")
    window.press("Escape", "q")
    window.wait_for("ended 0")
    assert "dropped 1 of" in window.screen(scrollback=True).text


def test_stopping_from_the_screen_waits_for_the_last_push(pytop, terminal, program, python, otlp):
    otlp.answers = iter([otlp.failure(503, Retry_After=1), otlp.failure(400, "too late")])
    script = program("import contextlib\nwith contextlib.suppress(KeyboardInterrupt): input()")
    window = terminal(pytop, *otlp.option, "--push-interval=600", python, script)
    window.wait_for("program.py:2")
    window.press("q", "s")
    assert window.wait_for_exit() == 0
    said = window.screen(scrollback=True)
    assert "HTTP 400, too late" in said and "dropped 1 of" in said


def test_pushing_goes_on_after_detaching(pytop, terminal, program, python, otlp, tmp_path):
    os.mkfifo(tmp_path / "cue")
    script = program(f"""
    open("cue").read()
    {BRIEF}""")
    window = terminal(pytop, *otlp.option, python, script)
    window.wait_for("1 process")
    collector = helper_of(window.pid, "pytop-collector")
    window.press("q", "d")
    assert window.wait_for_exit() == 0
    with (tmp_path / "cue").open("w"):
        pass
    await_work(otlp, script)
    os.kill(collector, signal.SIGTERM)  # It would keep the profile for an hour.


def test_a_helper_that_is_killed_is_replaced(pytop, program, python, otlp):
    script = program("import sys\nkept = b'x' * (64 << 20)  # @kept\nsys.stdin.read()")
    words = [pytop, "-q", *otlp.option, "--push-interval=0.25", python, script]
    with running(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: otlp.total("inuse_space", line(script, "kept")))
        os.kill(helper_of(process.pid), signal.SIGKILL)
        assert "pytop-push died" in process.stderr.readline()
        count = len(otlp.of("wall"))
        wait_until(lambda: len(otlp.of("wall")) > count + 1)
        assert process.communicate("") == (None, "") and process.returncode == 0
    assert otlp.total("alloc_space", line(script, "kept")) == about_megabytes(64)
    assert otlp.total("inuse_space", line(script, "kept")) == about_megabytes(64)


def test_a_helper_that_is_stopped_does_not_hold_up_the_exit(pytop, python, otlp):
    words = [pytop, "-q", *otlp.option, python, "-c", "print(flush=True); open(0).read()"]
    with running(words, **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)) as process:
        process.stdout.readline()
        helper = helper_of(process.pid)
        os.kill(helper, signal.SIGSTOP)
        try:
            said = process.communicate(b"", timeout=60)[1]
        finally:
            os.kill(helper, signal.SIGKILL)
    assert process.returncode == 0 and b"did not finish in time" in said


def test_only_the_helper_loads_the_libraries(pytop, run):
    libraries = run("ldd", pytop).stdout
    assert "libc.so" in libraries and "curl" not in libraries and "protobuf" not in libraries
    by_hand = run(Path(pytop).with_name("pytop-push"))
    assert by_hand.returncode == 125 and "pytop runs this itself" in by_hand.stderr
