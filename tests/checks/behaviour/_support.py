"""What the behaviour programs share: load for a profiler to react to, and native code."""

import atexit
import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
import time
import traceback

HERE = os.path.dirname(os.path.abspath(__file__))


def churn(seconds):
    """Interpret, allocate and copy for that much CPU time."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        bytes(bytearray(300_000))
        for n in range(1000):
            str(n)


# As generated code, its cost is charged to the line that calls it.
churn.__code__ = churn.__code__.replace(co_filename="<churn>")


def scratch_folder():
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    return folder


def compile_library(source, *flags, path=None, language="c"):
    path = path or os.path.join(scratch_folder(), "library.so")
    compiler = "c++" if language == "c++" else "cc"
    options = ["-shared", "-fPIC", "-pthread", "-fno-builtin", "-D_GNU_SOURCE", "-Wl,-z,now"]
    command = [compiler, *options, "-o", path, "-x", language, "-", *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def library(source, *flags, **options):
    """Compile and load. Calls into the library release the GIL."""
    return ctypes.CDLL(compile_library(source, *flags, **options))


def fork(job):
    """Run `job` in a forked child, and return its id."""
    sys.stdout.flush()
    pid = os.fork()
    if pid == 0:
        try:
            job()
            sys.stdout.flush()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    return pid


def status(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def python(code):
    """The command for a fresh interpreter that runs `code`, with `churn` at hand."""
    sys.stdout.flush()
    prelude = f"import sys; sys.path.insert(0, {HERE!r}); from _support import churn\n"
    return [sys.executable, "-B", "-c", prelude + code]
