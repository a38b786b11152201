"""Mappings are split, replaced, moved and refused, and copies overlap or overflow, as in libc."""

import resource
import subprocess

from _support import churn, compile_library, library, python

native = library("""
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum { MB = 1 << 20, RW = PROT_READ | PROT_WRITE, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS };

int reshape(void)
{
    char *area = mmap(0, 8 * MB, RW, ANONYMOUS, -1, 0);
    strcpy(area, "abcdef");
    area[4 * MB] = 1;
    munmap(area + 2 * MB, MB);
    int right = mmap(area + 4 * MB, MB, RW, ANONYMOUS | MAP_FIXED, -1, 0) == area + 4 * MB;
    right += area[4 * MB] == 0;
    right += mremap(area, MB, 2 * MB, MREMAP_MAYMOVE | MREMAP_FIXED, area + 6 * MB) == area + 6 * MB;
    right += strcmp((char *)memmove(area + 6 * MB + 1, area + 6 * MB, 5) - 1, "aabcde") == 0;
    right += mmap(0, 0, RW, ANONYMOUS, -1, 0) == MAP_FAILED && errno == EINVAL;
    right += mmap(0, 1UL << 62, RW, ANONYMOUS, -1, 0) == MAP_FAILED && errno == ENOMEM;
    right += munmap(area + 1, MB) == -1 && errno == EINVAL;
    return right + (munmap(area + MB, MB) == 0 && munmap(area + 3 * MB, 5 * MB) == 0);
}
""")
print("right:", {native.reshape() for _ in range(2000)})
churn(0.15)

checked = compile_library("""
#include <stddef.h>
void *__memcpy_chk(void *, const void *, size_t, size_t);
void copy(size_t size) { static char to[64], from[64]; __memcpy_chk(to, from, size, 8); }
""")
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
print("overflow:", subprocess.run(python(f"import ctypes; ctypes.CDLL({checked!r}).copy(9)")).returncode)
