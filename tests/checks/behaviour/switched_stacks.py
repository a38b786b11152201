"""Coroutine libraries run code on small stacks of their own, between guard pages."""

from _support import churn, library

native = library("""
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

static ucontext_t caller, fibre;
static long steps;

static void work(void)
{
    for (;;) {
        for (volatile int n = 0; n < 200000; n++)
            ;
        free(malloc(200000));
        steps++;
        swapcontext(&fibre, &caller);
    }
}

long run(void)
{
    size_t page = getpagesize(), size = page < 8192 ? 8192 : page;
    char *area = mmap(0, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(area + page, size, PROT_READ | PROT_WRITE);
    getcontext(&fibre);
    fibre.uc_stack = (stack_t){.ss_sp = area + page, .ss_size = size};
    makecontext(&fibre, work, 0);
    for (int n = 0; n < 400; n++)
        swapcontext(&caller, &fibre);
    return steps;
}
""")
print("steps:", native.run())
churn(0.15)
