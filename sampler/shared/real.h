/* The next definition of each function that the agent interposes. */
#pragma once

#include <dlfcn.h>
#include <grp.h>
#include <locale.h>
#include <malloc.h>
#include <pthread.h>
#include <pty.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Newer than some supported C libraries, and the same on both processors. */
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

/* In libc, but in none of its headers. */
int capset(void *header, const void *sets);

#define EXPORT __attribute__((visibility("default")))

/* clang-format off */
#define REAL_FUNCTIONS(X)                                                                          \
    X(memmove) X(free) X(malloc) X(calloc) X(realloc)                                              \
    X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc)                            \
    X(mmap) X(munmap) X(mremap)                                                                    \
    X(setlocale) X(fopen) X(fopen64) X(epoll_wait) X(epoll_pwait)                                  \
    X(fork) X(forkpty) X(daemon) X(_exit) X(execve) X(execv) X(execvp) X(execvpe) X(fexecve)       \
    X(posix_spawn) X(posix_spawnp) X(system) X(popen)                                              \
    X(unshare) X(setns) X(prctl) X(syscall) X(capset) X(setfsuid) X(setfsgid)                      \
    X(setuid) X(seteuid) X(setreuid) X(setresuid) X(setgroups)                                     \
    X(setgid) X(setegid) X(setregid) X(setresgid) X(initgroups)                                    \
    X(pthread_create) X(pthread_sigmask) X(sigprocmask) X(sigaction) X(signal) X(sigaltstack)
/* clang-format on */

struct real {
#define DECLARE(name) __typeof__(name) *(name);
    REAL_FUNCTIONS(DECLARE)
#undef DECLARE
    bool resolving, resolved;
};

/* memmove, malloc, calloc, realloc and free can be called at once; the rest after real_resolve. */
extern struct real real __attribute__((visibility("hidden")));

/* Other libraries' constructors can run before the agent's, so hooks call this too. */
void real_resolve(void);

static inline const struct real *resolved(void)
{
    if (!real.resolved)
        real_resolve();
    return &real;
}
