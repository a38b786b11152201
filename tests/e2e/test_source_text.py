"""A line is shown with a file's text only if that is the code that ran."""

import os
import sys

import pytest
from harness.outside import needs_ptrace
from harness.profile import total

WORK = """\
import json, sys, time
def work():
    print(flush=True); sys.stdin.readline()
    end = time.thread_time() + 0.2
    while time.thread_time() < end:
        json.dumps([*range(2000)], indent=1)
work()
"""
HOT_LINE, HOT_TEXT = 6, "json.dumps([*range(2000)], indent=1)"
STRANGERS = {
    "short": "unrelated = 1\n",
    "long": "unrelated = 1\n" * 20,
    "shifted": "import os\n" + WORK,
    "rewritten": WORK.replace("json.dumps([*range(2000)]", "unrelated(list(other)").replace(
        "time.thread_time() <", "unrelated() <"
    ),
}


def hottest(result):
    return max(result.lines, key=lambda row: total([row], "cpu_s"))


def expect_no_text(result, file):
    row = hottest(result)
    assert (row["file"], row["line"], row["yours"]) == (file, HOT_LINE, True)
    assert "source" not in row


@pytest.fixture
def compiled(run, program, python):
    """compiled(name, text) gives app.pyc, made from WORK as `name`, with `text` now in app.py."""

    def compile_and_replace(name, text):
        path = program(WORK, "app.py")
        words = f"import py_compile; py_compile.compile('app.py', 'app.pyc', {str(name)!r})"
        assert run(python, "-c", words).returncode == 0
        path.write_text(text) if text else path.unlink()
        return "app.pyc"

    return compile_and_replace


@pytest.mark.parametrize("text", [None, *STRANGERS.values()], ids=["missing", *STRANGERS])
def test_a_relative_name_is_yours_and_takes_no_strangers_text(profile, compiled, python, text):
    expect_no_text(profile(python, compiled("app.py", text)), "<app.py>")


def test_a_stale_pyc_with_an_absolute_name_has_no_text(profile, compiled, python, tmp_path):
    path = tmp_path / "app.py"
    stale = compiled(path, STRANGERS["shifted"])
    os.utime(path, (0, 0))
    expect_no_text(profile(python, stale), f"<{path}>")


def test_a_pyc_beside_its_own_source_has_it(profile, compiled, python, tmp_path):
    row = hottest(profile(python, compiled("app.py", WORK)))
    assert (row["file"], row["source"]) == (str(tmp_path / "app.py"), HOT_TEXT)


@needs_ptrace
@pytest.mark.parametrize("text", [WORK, STRANGERS["long"]], ids=["own", "stranger"])
def test_from_outside_too(spawn, watch, compiled, python, text):
    target = spawn(python, compiled("app.py", text))
    watcher = watch(target.pid)
    target.communicate("\n")
    row = hottest(watcher.end())
    assert (row["line"], row["yours"]) == (HOT_LINE, True)
    assert row.get("source") == (HOT_TEXT if text == WORK else None)


def test_code_that_borrows_a_real_files_name_leaves_that_file_its_text(profile, program, python):
    real = program("from burn import burn\n" + "x = 1\n" * 4 + "burn(0.1)  # @real\n", "real.py")
    os.utime(real, (0, 0))
    script = program(f"exec(compile({WORK!r}, {str(real)!r}, 'exec'))\nimport real\n")
    result = profile(python, script)
    expect_no_text(result, f"<{real}>")
    assert [row["source"] for row in result.rows(real, "real")] == ["burn(0.1)  # @real"]


def test_a_relative_name_finds_its_file_after_a_change_of_directory(profile, program, python):
    program(STRANGERS["long"], "job.py")
    own = program(WORK, "jobs/job.py")
    row = hottest(
        profile(python, "-c", "import os, runpy; os.chdir('jobs'); runpy.run_path('job.py')")
    )
    assert (row["file"], row["source"]) == (str(own), HOT_TEXT)


def test_a_test_that_pytest_rewrote_keeps_its_text(profile, program):
    path = program(
        """
        def test_sum():
            is_fine = True
            assert is_fine
            assert sum(range(10_000_000)) > len(__name__), "too small"  # @assert
        """,
        "test_it.py",
    )
    result = profile(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", path)
    (row,) = result.rows(path, "assert")
    assert row["source"].startswith("assert sum(")


def test_a_template_keeps_its_name_but_is_not_the_code_that_ran(profile, program):
    page = program(
        "{% for n in range(300_000) %}{{ n * n }}{% endfor %}\n" + "<p>\n" * 40, "page.html"
    )
    script = program("""
        import jinja2
        jinja2.Environment(loader=jinja2.FileSystemLoader(".")).get_template("page.html").render()
    """)
    rows = profile("--profile-all", sys.executable, script).rows(page)
    assert rows
    assert not any("source" in row or row["yours"] for row in rows)
