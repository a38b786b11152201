#include "sampler/hooks/waits.h"

#include <semaphore.h>
#include <sys/select.h>

#include "sampler/hooks/global.h"
#include "sampler/program/redirect.h"
#include "sampler/shared/real.h"
#include "sampler/shared/threads.h"

typedef const struct timespec *limit;

/* Each function's name, kind of wait, parameters and arguments. The interpreter has no condition
 * variable but the GIL's. */
/* clang-format off */
#define WAITS(X)                                                                                   \
    X(pthread_cond_wait, THREAD_WAIT_GIL, (pthread_cond_t *c, pthread_mutex_t *m), (c, m))         \
    X(pthread_cond_timedwait, THREAD_WAIT_GIL, (pthread_cond_t *c, pthread_mutex_t *m, limit l),   \
      (c, m, l))                                                                                   \
    X(pthread_join, THREAD_WAIT_LOCK, (pthread_t t, void **value), (t, value))                     \
    X(sem_wait, THREAD_WAIT_LOCK, (sem_t *s), (s))                                                 \
    X(sem_timedwait, THREAD_WAIT_LOCK, (sem_t *s, limit l), (s, l))                                \
    X(sem_clockwait, THREAD_WAIT_LOCK, (sem_t *s, clockid_t c, limit l), (s, c, l))                \
    X(clock_nanosleep, THREAD_WAIT_SLEEP, (clockid_t c, int f, limit l, struct timespec *left),    \
      (c, f, l, left))                                                                             \
    X(pause, THREAD_WAIT_SLEEP, (void), ())                                                        \
    X(sigwait, THREAD_WAIT_SLEEP, (const sigset_t *set, int *number), (set, number))               \
    X(select, count ? THREAD_WAIT_IO : THREAD_WAIT_SLEEP,                                          \
      (int count, fd_set *r, fd_set *w, fd_set *e, struct timeval *l), (count, r, w, e, l))
/* clang-format on */

static void note(enum thread_state wait)
{
    if (local.thread)
        atomic_store_explicit(&local.thread->noted_wait, wait, memory_order_relaxed);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): lists of parameters and arguments. */
#define DEFINE(name, wait, parameters, arguments)                                                  \
    static int(*next_##name) parameters;                                                           \
    static int noting_##name parameters                                                            \
    {                                                                                              \
        note(wait);                                                                                \
        int result = next_##name arguments;                                                        \
        note(THREAD_RUNNING);                                                                      \
        return result;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

WAITS(DEFINE)

/* An address inside the interpreter would be its own stub, which leads back to the hook. */
static void *find(const char *name)
{
    void *function = dlsym(RTLD_DEFAULT, name);
    return range_holds(agent.process.interpreter.module, (uintptr_t)function) ? NULL : function;
}

#define REDIRECTION(name, ...) {#name, next_##name = find(#name), noting_##name},

/* Not exported, since other libraries' condition variables are not the GIL's. */
void waits_watch(void)
{
    const struct redirection redirections[] = {WAITS(REDIRECTION)};
    dlerror();
    redirect_imports(agent.process.interpreter.module.start, redirections, COUNT_OF(redirections));
}
