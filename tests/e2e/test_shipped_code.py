"""Functions that cloudpickle sends keep their file, and code that libraries write is not yours."""

import sys

import pytest
from harness import about_seconds

SHIPPED = "<dynamic-code>"
WORK = """
import time
def work(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: sum(i * i for i in range(9999))  # @work
"""
CLOSURE = """
import time
def make(seconds):
    def scale(_):
        end = time.thread_time() + seconds
        while time.thread_time() < end: abs(seconds)  # @closure
    return scale
"""
# What cloudpickle does to a function, for interpreters that lack it.
RENAME = f"""
def rename(code):
    inner = tuple(rename(c) if hasattr(c, "co_code") else c for c in code.co_consts)
    return code.replace(co_filename="{SHIPPED}", co_consts=inner)
"""


def receiver(program, text, before=""):
    """A script that runs `work` of that text as a worker gets it."""
    lines = (
        f"names = {{}}\nexec(rename(compile({text!r}, 'x', 'exec')), names)\nnames['work'](0.2)\n"
    )
    return program(before + RENAME + lines)


def test_a_function_of_a_module_that_was_never_sampled(profile, program, python):
    program("from . import jobs\n", "pkg/__init__.py")
    jobs = program(WORK, "pkg/jobs.py")
    result = profile(python, receiver(program, jobs.read_text(), "if False:\n    import pkg\n"))
    assert result.total("cpu_s", jobs, "work") == about_seconds(0.2)
    assert [row["yours"] for row in result.rows(jobs, "work")] == [True]


@pytest.mark.parametrize(
    "others",
    [
        [WORK.replace("end = time.", "end = cpus.")],
        ["# moved" + WORK],
        [WORK.replace("def work", "def rest")],
        [WORK, WORK.replace("9999", "1111")],
    ],
    ids=["changed", "moved", "renamed", "two that fit"],
)
def test_no_file_is_shown_unless_just_one_is_that_code(profile, program, python, others):
    files = [program(text, f"other{n}.py") for n, text in enumerate(others)]
    imports = "if False:\n    import other0, other1\n"
    script = receiver(program, WORK.lstrip(), imports)
    result = profile("--profile-all", python, script)
    assert result.total("cpu_s", SHIPPED) == about_seconds(0.2)
    assert not any(result.rows(file) for file in files)


@pytest.mark.software
@pytest.mark.parametrize(
    "calls",
    [
        "import joblib\njoblib.Parallel(2)(joblib.delayed(f)(0.3) for f in jobs)",
        "import dask\ndask.compute([dask.delayed(f)(0.3) for f in jobs], scheduler='processes',"
        " num_workers=2)",
    ],
    ids=["joblib", "dask"],
)
def test_workers_run_your_lines(profile, program, calls):
    helper = program(CLOSURE, "helper.py")
    body = "import helper\njobs = [work, helper.make(0.3)]\n" + calls
    script = program(WORK + "if __name__ == '__main__':\n    " + body.replace("\n", "\n    "))
    result = profile(sys.executable, script.name)
    assert result.total("cpu_s", script, "work") == about_seconds(0.3)
    assert result.total("cpu_s", helper, "closure") == about_seconds(0.3)
    assert {row["file"] for row in result.lines if row["yours"]} == {str(script), str(helper)}


@pytest.mark.software
@pytest.mark.parametrize("loader", ["FileSystemLoader('.')", "ModuleLoader('compiled')"])
def test_a_template_is_paid_for_by_the_line_that_renders_it(profile, program, loader):
    program("{% for n in range(9999) %}{{ n * n }}{% endfor %}\n", "page.html")
    script = program(f"""
        import time
        from jinja2 import Environment, FileSystemLoader, ModuleLoader
        Environment(loader=FileSystemLoader(".")).compile_templates("compiled", ["html"], zip=None)
        page = Environment(loader={loader}).get_template("page.html")
        end = time.thread_time() + 0.3
        while time.thread_time() < end: page.render()  # @render
    """)
    assert profile(sys.executable, script).total("cpu_s", script, "render") == about_seconds(0.3)


@pytest.mark.software
def test_a_module_of_inductor_is_paid_for_by_its_caller(profile, program, tmp_path):
    script = program(f"""
        from torch._inductor.codecache import PyCodeCache
        module = PyCodeCache.load({WORK!r})
        module.work(0.3)  # @call
    """)
    env = {"TORCHINDUCTOR_CACHE_DIR": tmp_path / "cache"}
    result = profile("--cpu-only", sys.executable, script, env=env)
    assert result.total("cpu_s", script, "call") == about_seconds(0.3)


@pytest.mark.software
@pytest.mark.parametrize("backend", ["inductor", "eager"])
def test_torch_compile_is_paid_for_by_the_calling_line(profile, program, tmp_path, backend):
    script = program(f"""
        import time, torch
        torch.fx.experimental._config.enrich_profiler_metadata = True

        class Net(torch.nn.Module):
            def forward(self, x):
                return (x @ x).relu().sum()

        @torch.compile(backend={backend!r})
        def function(x):
            return (x @ x).sin().sum()

        torch.set_num_threads(1)
        module, x = torch.compile(Net(), backend={backend!r}), torch.randn(300, 300)
        module(x), function(x)
        end = time.thread_time() + 0.5
        while time.thread_time() < end: module(x)  # @module
        while time.thread_time() < end + 0.5: function(x)  # @function
    """)
    env = {"TORCHINDUCTOR_CACHE_DIR": tmp_path / "cache", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    result = profile("--cpu-only", sys.executable, script, env=env)
    assert result.total("cpu_s", script, "module") == about_seconds(0.5)
    assert result.total("cpu_s", script, "function") == about_seconds(0.5)
