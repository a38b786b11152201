/* Where a process begins and ends: the agent's loading, Python's start, fork and exit. */
#include "sampler/hooks/process.h"

#include "base/clock.h"
#include "sampler/hooks/exec.h"
#include "sampler/hooks/global.h"
#include "sampler/hooks/table.h"
#include "sampler/hooks/timer.h"
#include "sampler/program/lifecycle.h"
#include "sampler/program/rights.h"
#include "sampler/program/stack/code_free.h"
#include "sampler/program/thread_life.h"

/* glibc gives a constructor the arguments of main. musl does not, but is never sent the mark. */
__attribute__((constructor)) static void on_load(int count, char **words)
{
    inherited_begin(&agent.inherited, count, words);
    real_resolve();
}

__attribute__((destructor)) static void on_unload(void)
{
    lifecycle_exit(&agent);
}

static void on_thread_exit(void *thread)
{
    exec_leave_thread();
    thread_life_leave(&agent, thread);
}

static void on_code_free(void *code)
{
    code_free(&agent, code);
}

bool process_hook_interpreter(void)
{
    if (pthread_key_create(&agent.exit_key, on_thread_exit) != 0)
        return false;
    code_free_watch(&agent, on_code_free);
    table_install_for_python(&agent.process.interpreter);
    return true;
}

static void start_if_python(void *caller)
{
    if (lifecycle_find_python(&agent, caller) && process_hook_interpreter())
        lifecycle_begin(&agent, on_timer_signal);
}

/* Places that have asked for the locale. Some programs, such as wc, ask once for
 * each character. Places are kept rather than modules, since a Python may be loaded where another
 * module was. */
static _Atomic uintptr_t *known_caller(uintptr_t caller)
{
    static _Atomic uintptr_t callers[256];
    return &callers[address_hash(caller) >> 56];
}

static SLOW_PATH char *see_setlocale(int category, const char *locale, void *caller)
{
    resolved();
    bool asks = category == LC_CTYPE && !locale;
    if (asks && !agent.process.shared) {
        struct aside aside = local_step_aside();
        start_if_python(caller);
        aside.heap = aside.copies = 0;
        local_step_back(aside);
        *known_caller((uintptr_t)caller) = (uintptr_t)caller;
    } else if (asks) {
        lifecycle_python_restarts(&agent, caller);
    }
    return real.setlocale(category, locale);
}

/* Every CPython asks this as it starts, from its own code and outside the loader's and allocator's
 * locks. That finds a plugin's interpreter too, and costs other programs next to nothing. */
char *hook_setlocale(int category, const char *locale)
{
    void *caller = __builtin_return_address(0);
    return *known_caller((uintptr_t)caller) == (uintptr_t)caller && !agent.process.shared
               ? real.setlocale(category, locale)
               : see_setlocale(category, locale, caller);
}

/* After the fork rather than in a handler of it, when every allocator is usable again. */
static int rejoin_if_child(int result)
{
    rights_after_fork(&agent, result == 0);
    if (result == 0) {
        struct aside aside = local_step_aside();
        lifecycle_after_fork(&agent);
        aside.heap = aside.copies = 0;
        local_step_back(aside);
    }
    return result;
}

pid_t hook_fork(void)
{
    if (agent.process.active)
        agent.process.forked_ns = clock_now();
    rights_before_fork(&agent);
    return rejoin_if_child(resolved()->fork());
}

int hook_forkpty(int *master, char *name, const struct termios *modes, const struct winsize *size)
{
    /* Before glibc 2.34 it is in libutil, which may have been loaded since the agent was. */
    __typeof__(forkpty) *next = resolved()->forkpty ? real.forkpty : dlsym(RTLD_NEXT, "forkpty");
    rights_before_fork(&agent);
    return rejoin_if_child(next ? next(master, name, modes, size) : -1);
}

int hook_daemon(int keep_directory, int keep_streams)
{
    exec_flush();
    rights_before_fork(&agent);
    return rejoin_if_child(resolved()->daemon(keep_directory, keep_streams));
}

void hook_exit(int status)
{
    lifecycle_exit(&agent);
    resolved()->_exit(status);
    __builtin_unreachable();
}

PROCESS_HOOKS(EXPORT_HOOK)
