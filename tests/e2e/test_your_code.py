"""Which line pays: the scope options, and code that does not come from a plain file."""

import zipfile

import pytest
from harness import about_seconds

SPIN = """
import time
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for i in range(20_000): i *= 3  # @spin
"""


@pytest.fixture
def layers(program):
    """A program that calls a module of its own, then an installed one."""
    return {
        "own": program(SPIN, "helper.py"),
        "installed": program(SPIN, "site-packages/library.py"),
        "main": program("""
            import sys
            sys.path.append("site-packages")
            import helper, library
            helper.spin(0.2)  # @own
            library.spin(0.2)  # @installed
        """),
    }


@pytest.mark.parametrize(
    ("options", "in_scope"),
    [
        ([], {"own"}),
        (["--profile-all"], {"own", "installed"}),
        (["--profile-only", "program.py"], set()),
        (["--profile-exclude", "helper.py"], set()),
        (["--profile-all", "--profile-exclude", "helper.py"], {"installed"}),
    ],
)
def test_code_outside_the_scope_is_paid_for_by_its_caller(
    profile, python, layers, options, in_scope
):
    result = profile(*options, python, layers["main"])
    for module in ("own", "installed"):
        itself, caller = (0.2, 0) if module in in_scope else (0, 0.2)
        assert result.total("cpu_s", layers[module], "spin") == about_seconds(itself), module
        assert result.total("cpu_s", layers["main"], module) == about_seconds(caller), module


def test_an_installed_package_run_with_dash_m_is_yours(profile, program, python, tmp_path):
    program("", "site-packages/tool/__init__.py")
    program("from tool.work import spin; spin(0.2)", "site-packages/tool/__main__.py")
    work = program(SPIN, "site-packages/tool/work.py")
    result = profile(python, "-m", "tool", env={"PYTHONPATH": tmp_path / "site-packages"})
    assert result.total("cpu_s", work, "spin") == about_seconds(0.2)


def test_the_text_of_dash_c_is_yours(profile, python):
    result = profile(python, "-c", SPIN + "spin(0.2)")
    (row,) = [row for row in result.rows("<string>") if row["line"] == 6]
    assert (row["function"], row["python_s"]) == ("spin", about_seconds(0.2))


def test_generated_code_is_paid_for_by_its_caller(profile, program, python):
    script = program(f"""
        import dataclasses, time
        exec({SPIN + "spin(0.2)"!r})  # @exec

        Row = dataclasses.make_dataclass("Row", [f"field{{n}}" for n in range(50)])
        fields, end = range(50), time.thread_time() + 0.2
        while time.thread_time() < end:
            [Row(*fields) for _ in range(1000)]  # @dataclass
    """)
    result = profile(python, script)
    assert result.total("cpu_s", script, "exec") == about_seconds(0.2)
    assert result.total("cpu_s", script, "dataclass") == about_seconds(0.2)
    assert result.total("cpu_s", "<string>") == about_seconds(0)


def test_code_compiled_from_a_file_and_execed_keeps_its_lines(profile, program, python):
    plugin = program(SPIN + "spin(0.2)\n", "plugin.py")
    script = program('exec(compile(open("plugin.py").read(), "plugin.py", "exec"), {})')
    assert profile(python, script).total("cpu_s", plugin, "spin") == about_seconds(0.2)


def test_a_zipped_application_has_rows_inside_the_archive(profile, python, tmp_path):
    archive = tmp_path / "app.zip"
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("__main__.py", "import work\nwork.spin(0.2)\n")
        files.writestr("work.py", SPIN)
    result = profile(python, "app.zip")
    (row,) = [row for row in result.rows(archive / "work.py") if row["line"] == 6]
    assert row["python_s"] == about_seconds(0.2)


def test_relative_names_survive_a_change_of_directory(profile, program, python):
    early = program(SPIN, "first/early.py")
    late = program(SPIN, "second/late.py")
    script = program("""
        import os, sys
        from burn import burn
        sys.path[:] = ["first"]
        import early
        os.chdir("second")
        sys.path[:] = [""]
        import late
        os.chdir("/")
        early.spin(0.2)
        late.spin(0.2)
        burn(0.2)  # @main
    """)
    result = profile(python, script.name)
    assert result.total("cpu_s", early, "spin") == about_seconds(0.2)
    assert result.total("cpu_s", late, "spin") == about_seconds(0.2)
    assert result.total("cpu_s", script, "main") == about_seconds(0.2)


def test_a_row_names_the_function_whose_body_holds_the_line(profile, program, python):
    script = program("""
        import sys
        class Cart:
            def total(self):
                return sum(map(lambda n: n * n % 7, [n for n in range(1_000_000)]))  # @method
        Cart().total()
        [n * n % 7 for n in range(1_000_000)]  # @module
        print("Cart.total" if sys.version_info >= (3, 11) else "total")
    """)
    result = profile(python, script)
    assert [row["function"] for row in result.rows(script, "method")] == result.run.stdout.split()
    assert [row["function"] for row in result.rows(script, "module")] == ["<module>"]


def test_in_a_venv_the_console_script_and_packages_are_not_yours(
    profile, program, python, run, tmp_path
):
    assert run(python, "-m", "venv", "--without-pip", "env").returncode == 0
    (packages,) = tmp_path.glob("env/lib/python*/site-packages")
    library = program(SPIN, packages / "library.py")
    own = program("import library\ndef main(): library.spin(0.2)  # @call\n", "own.py")
    entry = f"#!{tmp_path}/env/bin/python\nimport library, own\nown.main()\nlibrary.spin(0.2)\n"
    tool = program(entry, "env/bin/tool")
    tool.chmod(0o755)
    result = profile(tool, env={"PYTHONPATH": tmp_path})
    assert result.total("cpu_s", own, "call") == about_seconds(0.2)
    assert result.total("cpu_s", library, "spin") == about_seconds(0.2)
    assert result.total("cpu_s", tool) == about_seconds(0)
