"""Recording, --open and --diff from the command line, and the sources that a collector reads."""

import os
import shutil
import subprocess
import zipfile

import pytest
from harness import running, wait_until

JOB = """
    import sys
    from burn import burn
    kept = bytearray(30 << 20)
    burn(float(sys.argv[1]))  # @work
"""


def test_a_recording_converts_to_the_same_figures(profile, program, run, pytop, python):
    script = program(JOB)
    live = profile("-o", "run.pytop", python, script, "0.3")
    script.unlink()
    assert profile("--open", "run.pytop").lines == live.lines
    assert "burn(float(" in run(pytop, "--open", "run.pytop").stdout


def test_a_recording_survives_sigkill(profile, program, run, pytop, python, tmp_path):
    script = program(JOB)
    with running([pytop, "-q", "-o", "run.pytop", python, script, "600"], cwd=tmp_path):
        wait_until(lambda: "burn(" in run(pytop, "--open", "run.pytop").stdout, "the recording")
    assert profile("--open", "run.pytop").rows(script, "work")


def test_open_and_diff_on_screen_and_in_ci(profile, program, run, terminal, pytop, python):
    script = program(JOB)
    profile("-o", "old.pytop", python, script, "0.2")
    profile("-o", "new.pytop", python, script, "0.8")
    worse = run(pytop, "--diff", "old.pytop", "new.pytop", "--fail-above", "50")
    assert (worse.returncode, "program.py" in worse.stdout) == (1, True)
    assert "--fail-above 50" in worse.stderr
    assert run(pytop, "--fail-above", "50", "--diff", "new.pytop", "old.pytop").returncode == 0
    assert run(pytop, "--diff", "old.pytop", "none.pytop").returncode == 125
    for words in (["--open", "new.pytop"], ["--diff", "old.pytop", "new.pytop"]):
        window = terminal(pytop, *words)
        window.wait_for("program.py:")
        window.press("q")
        assert window.wait_for_exit() == 0


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_source_comes_out_of_a_zip(run, pytop, python, tmp_path, method):
    with open(tmp_path / "app.pyz", "wb") as file:
        file.write(b"#!/usr/bin/env python3\n")
    with zipfile.ZipFile(tmp_path / "app.pyz", "a", method) as archive:
        archive.writestr("other.py", "")
        archive.writestr("__main__.py", "import time\ntime.sleep(0.2)  # in the archive\n")
    assert "# in the archive" in run(pytop, python, tmp_path / "app.pyz").stderr


def test_source_comes_out_of_several_zips(run, pytop, python, tmp_path, monkeypatch):
    deep = "/".join(["folder" * 10] * 5)
    with zipfile.ZipFile(tmp_path / "small.zip", "w") as archive:
        archive.writestr(f"{deep}/first.py", "import time\ntime.sleep(0.2)  # under a long name\n")
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 50)
    with zipfile.ZipFile(tmp_path / "zip64.zip", "w") as archive:
        for number in range(100):
            archive.writestr(str(number), "")
        archive.writestr("second.py", "import time\ntime.sleep(0.2)  # in ZIP64\n")
    # zipimport reads ZIP64 only from Python 3.13.
    code = """if True:
        import os, sys, zipfile
        for path in sys.argv[1:]:
            archive, name = path.split("/", 1)
            exec(compile(zipfile.ZipFile(archive).read(name), os.path.abspath(path), "exec"))
    """
    report = run(pytop, python, "-c", code, f"small.zip/{deep}/first.py", "zip64.zip/second.py")
    assert "# under a long name" in report.stderr
    assert "# in ZIP64" in report.stderr


def test_a_fifo_for_a_source_is_not_opened(profile, python, tmp_path):
    os.mkfifo(tmp_path / "fifo.py")
    code = f"exec(compile('import time; time.sleep(0.2)', '{tmp_path}/fifo.py', 'exec'))"
    assert profile(python, "-c", code).rows(tmp_path / "fifo.py")


def test_an_edited_source_is_said_to_be(run, pytop, program, python):
    script = program("""
        import time
        time.sleep(0.4)  # as it ran
        open(__file__, "w").close()
        time.sleep(0.8)
    """)
    report = run(pytop, python, script).stderr
    assert "edited" in report


def test_source_is_read_in_the_programs_mount_namespace(run, pytop, program, python, tmp_path):
    unshare = ["unshare", "--mount", "--map-root-user"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("cannot make a mount namespace")
    inside = program("import time\ntime.sleep(0.4)  # inside", "inside.py")
    outside = program("import time\ntime.sleep(0.4)  # outside", "outside.py")
    command = f"mount --bind {inside} {outside} && exec {python} {outside}"
    assert "# inside" in run(pytop, *unshare, "sh", "-c", command).stderr


def test_the_report_at_exit_is_short_and_a_file_has_the_rest(pytop, program, python, run, tmp_path):
    script = program("from burn import burn\n" + "# quiet\n" * 300 + "burn(0.2)  # the work\n")
    report = run(pytop, "-o", "whole.txt", python, script).stderr
    assert "went to program.py:302, mostly interpreting Python" in report
    assert ("# the work" in report, "# quiet" in report) == (True, False)
    assert (tmp_path / "whole.txt").read_text().count("# quiet") == 300
    assert "program.py: " in run(pytop, "--reduced-profile", python, script).stderr
