"""C frames of real samples: what they decide about native time, and what they are called."""

import subprocess

import pytest
from harness import about_seconds

# Python sees an operator on some object, so only the C frames can tell that this is native.
LIBRARY = """
    #include <cstring>
    #include <ctime>
    namespace shape {
    static char block[1 << 20];
    #ifdef SPIN_SYMBOL
    long spin(int depth) __asm__(SPIN_SYMBOL);
    #endif
    __attribute__((noinline)) long spin(int depth) {
        volatile long sum = 0;
        if (depth) sum = spin(depth - 1);
        else for (long i = 0; i < 1000000; i++) sum = sum + i;
        return sum;
    }
    __attribute__((noinline)) void fill(int byte) { memset(block, byte, sizeof block); }
    }
    extern "C" int spin(void *) { return shape::spin(5) != 0; }
    extern "C" int fill(void *) { for (int i = 0; i < 20; i++) shape::fill(i); return 1; }
    extern "C" int call(int (*back)()) { return back() + 1; }
"""
PROGRAM = """
    import ctypes, os, sys, time
    from burn import burn
    library = ctypes.PyDLL("./libshape.so")

    class Slot(ctypes.Structure):
        _fields_ = [("slot", ctypes.c_int), ("function", ctypes.c_void_p)]

    class Spec(ctypes.Structure):
        _fields_ = [("name", ctypes.c_char_p), ("n", ctypes.c_int * 3), ("slots", ctypes.c_void_p)]

    def object_whose_truth_is(function):
        NB_BOOL = 9
        slots = (Slot * 2)((NB_BOOL, ctypes.cast(function, ctypes.c_void_p)))
        spec = Spec(b"shape.Shape", (0, 0, 0), ctypes.addressof(slots))
        ctypes.pythonapi.PyType_FromSpec.restype = ctypes.py_object
        return ctypes.pythonapi.PyType_FromSpec(ctypes.byref(spec))()

    def back():
        burn(0.4)  # @callback
        return 0

    spinner, filler = object_whose_truth_is(library.spin), object_whose_truth_is(library.fill)
    if sys.argv[1:]:
        os.rename(sys.argv[1], "libshape.so")
    while time.thread_time() < 0.5:
        result = not spinner  # @spin
    while time.thread_time() < 0.9:
        result = not filler  # @fill
    library.call(ctypes.PYFUNCTYPE(ctypes.c_int)(back))
"""


@pytest.fixture
def build(program, tmp_path):
    def build_library(name, *flags):
        source = program(LIBRARY, "shape.cpp")
        subprocess.run(
            ["c++", "-O2", "-shared", "-fPIC", *flags, "-o", tmp_path / name, source], check=True
        )

    return build_library


def assert_verdicts(result, script):
    for tag in ("spin", "fill"):
        assert (
            result.total("native_s", script, tag) > 0.9 * result.total("cpu_s", script, tag) > 0.2
        )
    assert result.total("python_s", script, "callback") == about_seconds(0.4)


def test_functions_are_named_once_each(build, profile, program, python, tmp_path):
    build("libshape.so")
    script = program(PROGRAM)
    assert_verdicts(profile("-o", "out.folded", python, script), script)
    stacks = (tmp_path / "out.folded").read_text().splitlines()
    assert max(stack.count("shape::spin(int)") for stack in stacks) == 1
    assert any("fill" in stack and "libc.so" in stack.split("fill")[-1] for stack in stacks)
    assert not any("libpytop" in stack for stack in stacks)


def test_rust_functions_are_demangled(build, profile, program, python, tmp_path):
    build("libshape.so", '-DSPIN_SYMBOL="_RNvNtCs6aGTdHylTKP_11polars_core6series4spin"')
    profile("-o", "out.folded", python, program(PROGRAM))
    assert "polars_core::series::spin" in (tmp_path / "out.folded").read_text()


def test_a_stripped_library_is_named_as_a_whole(build, profile, program, python, tmp_path):
    exports = program("{ global: spin; fill; call; local: *; };", "exports")
    build("libshape.so", "-s", f"-Wl,--version-script={exports}")
    script = program(PROGRAM)
    assert_verdicts(profile("-o", "out.folded", python, script), script)
    folded = (tmp_path / "out.folded").read_text()
    assert "libshape.so" in folded
    assert "shape::" not in folded


def test_a_replaced_library_lends_no_names(build, profile, program, python, tmp_path):
    build("libshape.so")
    build("other.so", "-Dshape=wrong")
    script = program(PROGRAM)
    result = profile("-o", "out.folded", python, script, "other.so")
    assert (
        result.total("native_s", script, "spin") > 0.9 * result.total("cpu_s", script, "spin") > 0
    )
    assert "wrong::" not in (tmp_path / "out.folded").read_text()
