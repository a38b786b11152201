/* The next definition of each function that the agent interposes. */
#pragma once

#include <dlfcn.h>
#include <grp.h>
#include <locale.h>
#include <malloc.h>
#include <pthread.h>
#include <pty.h>
#include <sched.h>
#include <semaphore.h>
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
#include <sys/select.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "sampler/shared/cupti_abi.h"
#include "sampler/shared/hook_list.h"
#include "sampler/shared/torch_abi.h"

/* Newer than some supported C libraries, and the same on both processors. */
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

/* Interposed, but in no header. */
int capset(void *header, const void *sets);
/* NOLINTBEGIN(readability-redundant-declaration): the compiler or a newer libc may know these. */
void *__memcpy_chk(void *to, const void *from, size_t size, size_t room);
void *__memmove_chk(void *to, const void *from, size_t size, size_t room);
int execveat(int directory, const char *path, char *const words[], char *const environment[],
             int flags);
int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *limit);
/* NOLINTEND(readability-redundant-declaration) */
const char *__asan_default_options(void);
int InitializeInjection(void);
__typeof__(*((struct cupti *)0)->cuptiSubscribe) cuptiSubscribe;
__typeof__(*((struct cupti *)0)->cuptiSubscribe_v2) cuptiSubscribe_v2;
__typeof__(*((struct cupti *)0)->cuptiActivityRegisterCallbacks) cuptiActivityRegisterCallbacks;
__typeof__(*((struct cupti *)0)->cuptiActivityEnable) cuptiActivityEnable;
uint32_t cuptiActivityRegisterTimestampCallback(cupti_clock *clock);

struct real {
#define DECLARE(name, hook, group) __typeof__(name) *(name);
    HOOKS(DECLARE)
#undef DECLARE
    bool resolving, resolved;
};

/* memmove, malloc, calloc, realloc and free can be called at once. The other exported ones can
 * after real_resolve, and the rest once their group is installed. */
extern struct real real __attribute__((visibility("hidden")));

/* Other libraries' constructors can run before the agent's, so hooks call this too. */
void real_resolve(void);

static inline const struct real *resolved(void)
{
    if (!real.resolved)
        real_resolve();
    return &real;
}
