"""A second preloaded library that wraps malloc keeps working, on either side of any other."""

import os
import subprocess

from _support import churn, compile_library, python

counter = compile_library("""
#include <dlfcn.h>
#include <stddef.h>

static int marked;

void *malloc(size_t size)
{
    static void *(*next)(size_t);
    if (!next)
        next = dlsym(RTLD_NEXT, "malloc");
    marked += size == 123457;
    return next(size);
}

int marked_calls(void) { return marked; }
""", "-ldl")
CHILD = """
import ctypes
program = ctypes.CDLL(None)
churn(0.1)
for _ in range(100):
    program.malloc(123457)
print("calls seen:", program.marked_calls())
"""

churn(0.15)
others = os.environ.get("LD_PRELOAD", "")
for preload in (f"{others} {counter}", f"{counter} {others}", counter):
    print("status:", subprocess.run(python(CHILD), env={**os.environ, "LD_PRELOAD": preload}).returncode)
