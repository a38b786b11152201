"""Python inside a program of C's: with its own copies of variables, started twice, or in several
interpreters."""

import json

import pytest
from harness import MB, about_megabytes, about_seconds

WORK = """
    import sys, time, zlib
    def main():
        began = time.thread_time()
        while time.thread_time() - began < 0.4: sum(n * n for n in range(2000))  # @loop
        text, began = repr([n * n for n in range(200_000)]).encode(), time.thread_time()
        zlib.compress(text)  # @derive
        print(time.thread_time() - began, end=" ")
        time.sleep(0.3)  # @sleep
        return [str(n) * 8 for n in range(100_000, 400_000)]  # @keep
    kept = main()
    print(sys.getsizeof(kept) + len(kept) * sys.getsizeof(kept[0]), flush=True)
"""
BUILD_FLAGS = """
import json, os, sysconfig
var = sysconfig.get_config_var
library = os.path.join(var("LIBDIR"), var("INSTSONAME"))
flags = ["-I" + sysconfig.get_path("include"), library, "-Wl,-rpath," + var("LIBDIR")]
print(json.dumps(flags if ".so" in library and os.path.exists(library) else None))
"""
HOST = """
#include <Python.h>
#include <frameobject.h>
#include <pthread.h>
static char *path;
static void run(void) { PyRun_SimpleFile(fopen(path, "r"), path); }
static void *run_as(void *state) { PyEval_AcquireThread(state); run(); return PyEval_SaveThread(); }
int main(int count, char **words) { path = words[1]; %s }
"""


@pytest.fixture
def hosted(program, profile, python, run):
    flags = json.loads(run(python, "-c", BUILD_FLAGS).stdout)
    if not flags:
        pytest.skip("this Python has no shared library")
    home = run(python, "-c", "import sys; print(sys.base_prefix)").stdout.strip()

    def profile_host(body):
        built = run("cc", "-pthread", "-o", "host", program(HOST % body, "host.c"), *flags)
        assert built.returncode == 0, built.stderr
        path = program(WORK)
        return profile("./host", path, env={"PYTHONHOME": home}), path

    return profile_host


def kept_mb(found):
    """The size of a string depends on the interpreter, so the program gives it."""
    return int(found.run.stdout.split()[-1]) / MB


def assert_work_is_on_its_lines(found, path, runs=1):
    derived = sum(map(float, found.run.stdout.split()[::2]))
    assert found.total("cpu_s", path, "loop") == about_seconds(0.4 * runs)
    assert found.total("native_s", path, "derive") == about_seconds(derived)
    assert found.total("wait_sleep_s", path, "sleep") == pytest.approx(0.3 * runs, abs=0.1)
    assert found.total("peak_bytes", path, "keep") == about_megabytes(kept_mb(found))


def test_a_host_with_its_own_copies_of_variables(hosted):
    names = "PyCode_Type PyUnicode_Type PyBytes_Type PyFunction_Type PyFrame_Type _PyRuntime"
    copies = "".join(f"named = &{name};" for name in names.split())
    body = f"extern char _PyRuntime; void *volatile named; {copies} Py_Initialize(); run();"
    assert_work_is_on_its_lines(*hosted(body + "Py_Finalize();"))


def test_a_host_that_starts_python_twice_has_only_the_second_runs_memory(hosted):
    found, path = hosted("for (int i = 0; i < 2; i++) { Py_Initialize(); run(); Py_Finalize(); }")
    assert_work_is_on_its_lines(found, path, runs=2)
    assert found.total("alloc_bytes", path, "keep") > 2 * 0.85 * kept_mb(found) * MB
    assert found.total("live_bytes", path, "keep") == about_megabytes(kept_mb(found))


def test_a_subinterpreter(hosted):
    assert_work_is_on_its_lines(*hosted("Py_Initialize(); Py_NewInterpreter(); run();"))


def test_a_subinterpreter_on_a_thread_whose_state_another_made(hosted, run, python):
    if run(python, "-c", "import sys; sys.exit(sys.version_info[1] in (10, 11))").returncode == 0:
        pytest.skip("only 3.10 and 3.11 allow that and show whose the state is")
    found, path = hosted("""
        Py_Initialize();
        PyThreadState *state = PyThreadState_New(Py_NewInterpreter()->interp);
        PyEval_SaveThread();
        pthread_t thread;
        pthread_create(&thread, NULL, run_as, state);
        pthread_join(thread, NULL);
    """)
    assert_work_is_on_its_lines(found, path)


def test_a_subinterpreter_that_python_calls(program, profile, python):
    path = program(WORK, "inner.py")
    caller = program(f"""
        import importlib, sys
        name = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
        interpreters = importlib.import_module(name)
        inner = interpreters.create(*(["legacy"] if name == "_interpreters" else []),
                                    **({{"isolated": False}} if name != "_interpreters" else {{}}))
        shared = {{"p": "{path}"}}
        interpreters.run_string(inner, "exec(compile(open(p).read(), p, 'exec'))", shared)
    """)
    assert_work_is_on_its_lines(profile(python, caller), path)
