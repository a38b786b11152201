"""A library finds its plugin by its own run path, and one bound straight to libc trades memory."""

import ctypes
import os

from _support import churn, compile_library, library, scratch_folder

folder = scratch_folder()
os.mkdir(f"{folder}/private")
compile_library("int answer(void) { return 42; }", path=f"{folder}/private/libplugin.so")
HOST = """
#include <dlfcn.h>
#include <stdlib.h>

int ask(void)
{
    void *plugin = dlopen("libplugin.so", RTLD_NOW);
    int answer = plugin ? ((int (*)(void))dlsym(plugin, "answer"))() : -1;
    return plugin && dlclose(plugin) ? -2 : answer;
}

void *take(size_t size) { return malloc(size); }
void *grow(void *block, size_t size) { return realloc(block, size); }
void give(void *block) { free(block); }
"""
for tags in ("enable", "disable"):
    flags = ["-ldl", "-Wl,-rpath,$ORIGIN/private", f"-Wl,--{tags}-new-dtags"]
    usual = library(HOST, *flags, path=f"{folder}/{tags}.so")
    print(tags, "new tags:", usual.ask())

deep = ctypes.CDLL(compile_library(HOST, "-ldl"), mode=os.RTLD_DEEPBIND)
for side in (usual, deep):
    side.take.restype = side.grow.restype = ctypes.c_void_p
    side.take.argtypes = [ctypes.c_size_t]
    side.grow.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
    side.give.argtypes = [ctypes.c_void_p]

intact = 0
for n in range(6000):
    first, second = (usual, deep) if n % 2 else (deep, usual)
    block = first.take(1000 + n * 50)
    ctypes.memset(block, n % 256, 1000)
    block = second.grow(block, 2000 + n * 90)
    intact += ctypes.string_at(block, 1000) == bytes([n % 256]) * 1000
    (first if n % 3 else second).give(block)
churn(0.15)
print("intact:", intact)
