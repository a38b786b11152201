"""The screen says what its figures are of: which file, how old, and which part is saved."""

import json
import os
import re
import signal

import pytest
from harness import Profile, descendants, running, wait_until
from harness.outside import needs_ptrace
from harness.played_agent import played_agent
from harness.processes import PATIENCE_S
from test_attach import PIPED, WORKER, collector_of

OLD = re.compile(r"pytop  00:0\d old .*the collector is stopped or stuck", re.DOTALL)


@pytest.mark.parametrize("width", [70, 80])
def test_files_of_one_name_keep_name_and_line(terminal, pytop, python, program, run, width):
    long_name = "a_module_with_a_long_name.py"
    files = {
        "long_folder_of_the_first/models.py": "first/models.py:",
        "long_folder_of_the_second/models.py": "second/models.py:",
        "shop/a_long_common_folder/views.py": r"shop\S*/views.py:",
        "blog/a_long_common_folder/views.py": r"blog\S*/views.py:",
        f"old/{long_name}": f"old/{long_name}:",
        f"new/{long_name}": f"new/{long_name}:",
    }
    for index, name in enumerate(files):
        program(f"from time import sleep\n\nsleep(0.1)  # {index}\n", name)
    main = program(f"""
        import os, runpy
        for name in {list(files)}:
            runpy.run_path(os.path.abspath(name))
    """)
    run(pytop, "-q", "-o", "run.pytop", python, main)
    screen = terminal(pytop, "--open", "run.pytop", size=(width, 24)).wait_for("quit")
    for index, label in enumerate(files.values()):
        assert re.search(f"{label}3 ", screen.line(f"# {index}"))


def stop_and_continue(window, collector):
    window.wait_for("1 process")
    os.kill(collector, signal.SIGSTOP)
    try:
        window.wait_for(OLD)
    finally:
        os.kill(collector, signal.SIGCONT)
    window.wait_for(lambda screen: " old " not in screen and "stuck" not in screen)


def test_a_stopped_collector_does_not_look_live(terminal, pytop, python, program, socket_path):
    script = program("import time; time.sleep(600)")
    launcher = terminal(pytop, "--socket", socket_path, python, script, size=(80, 24))
    launcher.wait_for("1 process")
    viewer = terminal(pytop, "--attach", socket_path, size=(80, 24))
    viewer.wait_for("1 process")
    os.kill(collector_of(socket_path), signal.SIGSTOP)
    launcher.wait_for(OLD)
    stop_and_continue(viewer, collector_of(socket_path))


@needs_ptrace
def test_nor_does_a_stopped_reader(terminal, pytop, python, program, spawn):
    window = terminal(pytop, "-p", str(spawn(python, program(WORKER)).pid), size=(80, 24))
    window.wait_for("1 process")
    stop_and_continue(window, *descendants(window.pid))


def test_a_file_says_that_its_collector_had_stopped(pytop, python, program, socket_path, watch):
    with running([pytop, "-q", "--socket", socket_path, python, program(WORKER)], **PIPED) as run:
        assert run.stdout.readline() == "ready\n"
        (worker,) = descendants(run.pid)[:1]
        watcher = watch(worker)
        run.send_signal(signal.SIGSTOP)
        watcher.process.send_signal(signal.SIGINT)
        assert "the collector was stopped or stuck" in watcher.process.communicate()[1]
    assert "are missing" in Profile(watcher.output).json["notices"][-1]["text"]


def save(window, name):
    window.type(f"o{name}\r")
    return window.wait_for(f"Saved {name}").line("Saved")


def test_saving_takes_the_window_that_is_shown(replay, tmp_path):
    window = replay(size=(80, 24))
    assert "(whole run)" in save(window, "whole.json")
    window.type("[" * 30)
    shown = re.search(r"[\d:]{8} to [\d:]{8}", window.wait_for("the start of the run").text)[0]
    for name in ("part.json", "part.txt", "part.folded", "part.html"):
        assert f"({shown})" in save(window, name)
    assert "(whole run: a recording cannot hold only a part)" in save(window, "all.pytop")

    whole, part = Profile(tmp_path / "whole.json"), Profile(tmp_path / "part.json")
    assert "window" not in whole.json
    assert part.json["window"] == {"from_s": 0, "to_s": part.json["elapsed_s"]}
    assert 0 < part.total("cpu_s") < whole.total("cpu_s")
    late = "pbkdf2_hmac"
    assert late in json.dumps(whole.lines) and late not in json.dumps(part.lines)
    folded = (tmp_path / "part.folded").read_text().splitlines()
    folded_s = sum(int(line.rpartition(" ")[2]) for line in folded) / 1e6
    assert folded_s == pytest.approx(part.total("cpu_s"), abs=0.001)
    for name in ("part.json", "part.txt", "part.html"):
        assert "this covers only 0 ms to " in (tmp_path / name).read_text()


def test_saving_takes_the_process_that_is_shown(replay, tmp_path):
    window = replay()
    window.type("6G")
    window.press("Up", "Enter")
    pid = re.search(r"only pid (\d+)", window.wait_for("only pid").text)[1]
    assert f"(whole run of pid {pid})" in save(window, "child.json")
    child = Profile(tmp_path / "child.json")
    assert [process["pid"] for process in child.processes] == [int(pid)]
    assert {row["source"] for row in child.lines if row["python_s"] + row["native_s"] > 0.05} == {
        "burn(0.2)  # in the child"
    }


def test_a_process_that_is_not_profiled_has_no_figures(terminal, pytop, run, socket_path):
    run(pytop, "--serve", socket_path)
    window = terminal(pytop, "--attach", socket_path, size=(80, 24))
    with played_agent(socket_path, 71) as report, played_agent(socket_path, 72, profiled=False):
        report()
        window.wait_for("2 processes")
    window.wait_for("finished")
    window.press("6")
    screen = window.wait_for("(not profiled)")
    assert set(screen.line("(not profiled)").partition(" 72 ")[0].split()) == {"-"}
    assert "-" not in screen.line(" 71 ended") and "not profiled" not in screen.line(" 71 ended")
    window.type("/not profiled\r\r1")
    window.wait_for("This process is not profiled")


@needs_ptrace
def test_an_interrupt_ends_a_viewer_that_a_script_started(pytop, python, program, spawn, tmp_path):
    pid, output = spawn(python, program(WORKER)).pid, tmp_path / "out.json"
    words = [pytop, "-q", "--profile-interval", "0.1", "-o", output, f"-p{pid}"]
    with running(["sh", "-c", 'trap "" INT; exec "$@"', "sh", *words]) as viewer:
        wait_until(output.exists, "pytop to attach")
        viewer.send_signal(signal.SIGINT)
        assert viewer.wait(PATIENCE_S) == 0
