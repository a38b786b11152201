"""Libraries are loaded, run and really unloaded while another thread walks the loader's list."""

import _ctypes
import ctypes
import threading

from _support import churn, compile_library, library

plugin = compile_library("""
#include <stdlib.h>

static int calls;
static __thread char scratch[4096];
static void *table;

__attribute__((constructor)) static void load(void) { table = malloc(300000); }
__attribute__((destructor)) static void unload(void) { free(table); }

int work(void)
{
    for (volatile int n = 0; n < 100000; n++)
        scratch[n % sizeof scratch]++;
    return ++calls;
}
""")
walker = library("""
#include <link.h>
#include <stdlib.h>

static int visit(struct dl_phdr_info *info, size_t size, void *data)
{
    free(malloc(100000));
    return 0;
}

void walk(void)
{
    for (int n = 0; n < 100; n++)
        dl_iterate_phdr(visit, 0);
}
""")
done = threading.Event()


def walk():
    while not done.wait(0.0005):
        walker.walk()


thread = threading.Thread(target=walk)
thread.start()
calls = set()
for _ in range(600):
    loaded = ctypes.CDLL(plugin)
    calls.add(loaded.work())
    _ctypes.dlclose(loaded._handle)
done.set()
thread.join()
churn(0.1)
with open("/proc/self/maps") as maps:
    print("calls since loading:", calls, "still mapped:", plugin in maps.read())
