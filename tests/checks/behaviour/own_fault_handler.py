"""A runtime's own SIGSEGV handler, on its own signal stack, sees each of its faults and no others."""

from _support import churn, library

native = library("""
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char *guarded, signal_stack[65536];
static volatile int faults, on_own_stack;

static void unprotect(int number)
{
    char here, copy[2000];
    faults++;
    on_own_stack += &here >= signal_stack && &here < signal_stack + sizeof signal_stack;
    memcpy(copy, signal_stack, sizeof copy);
    mprotect(guarded, getpagesize(), PROT_READ | PROT_WRITE);
}

void install(void)
{
    guarded = mmap(0, getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = unprotect, .sa_flags = SA_ONSTACK}, 0);
}

int fault(int times)
{
    static char source[4096];
    for (int n = 0; n < times; n++) {
        mprotect(guarded, getpagesize(), PROT_NONE);
        memcpy(guarded, source, sizeof source);
    }
    return faults == on_own_stack ? faults : -1;
}
""")
native.install()
for _ in range(3):
    churn(0.06)
    print("faults:", native.fault(10_000))
