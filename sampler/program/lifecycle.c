#include "sampler/program/lifecycle.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "sampler/hooks/sandbox.h"
#include "sampler/hooks/waits.h"
#include "sampler/program/gpu/injection.h"
#include "sampler/program/gpu/tracing.h"
#include "sampler/program/memory/raised.h"
#include "sampler/program/seccomp.h"
#include "sampler/program/serve.h"
#include "sampler/shared/code_registry.h"
#include "sampler/shared/control.h"
#include "sampler/shared/real.h"
#include "sampler/shared/threads.h"
#include "sampler/shared/timer.h"
#include "sampler/thread/sampler.h"

struct state {
    struct shared shared;
    struct sampler sampler;
};

/* Zero is the empty state of every table, and only the pages in use take memory. */
static bool map_state(void)
{
    struct state *state = real.mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (state == MAP_FAILED)
        return false;
    madvise(state, sizeof *state, MADV_NOHUGEPAGE);
    madvise(state, sizeof *state, MADV_WIPEONFORK);
    agent.shared = &state->shared;
    agent.sampler = &state->sampler;
    return true;
}

static void begin_process(void)
{
    agent.pid = getpid();
    agent.sampler->parent = getppid();
    local.heap = local.objects = local.copies = (struct countdown){0};
    local.random = 0;
    agent.active = true;
    agent.watching_memory = !agent.settings.cpu_only;
    threads_enter_first();
    agent.sampler->start_cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    if (!control_start())
        lifecycle_deactivate();
}

void lifecycle_meet(void *caller)
{
    if (agent.shared || !settings_read(&agent.settings))
        return;
    enum interpreter_verdict verdict =
        interpreter_open(&agent.interpreter, caller, agent.refusal, sizeof agent.refusal);
    if (verdict == INTERPRETER_ABSENT || !map_state() || !seccomp_inherited_is_safe())
        return;
    clock_bypass_fakes();
    if (!agent.settings.launched)
        serve_ensure_collector(agent.settings.socket);
    if (verdict == INTERPRETER_REFUSED) {
        agent.pid = getpid();
        agent.sampler->parent = getppid();
        if (control_start())
            control_stop();
        return;
    }
    if (pthread_key_create(&agent.exit_key, threads_leave) != 0)
        return;
    code_registry_watch_frees();
    injection_offer();
    sandbox_catch_lookups();
    waits_watch();
    if (!agent.settings.cpu_only)
        raised_open_pool();
    agent.kernel = os_kernel_identify();
    if (agent_uses_signals())
        timer_claim_signal();
    begin_process();
}

void lifecycle_meet_again(void *caller)
{
    if (!agent.active || !range_holds(agent.interpreter.module, (uintptr_t)caller) ||
        interpreter_exists(&agent.interpreter))
        return;
    agent.python_allocator.wrapped = false;
    agent.shared->blocks_abandoned = true;
    agent.shared->restarts++;
    code_registry_forget_all();
    local.heap = local.objects = local.copies = (struct countdown){0};
}

void lifecycle_after_fork(void)
{
    if (!agent.active && !agent.suspended)
        return;
    agent.active = agent.watching_memory = false;
    if (agent.hands_off || agent.no_new_sampler)
        return;
    /* Kernels before 4.14 have not wiped it. */
    madvise(agent.shared, sizeof(struct state), MADV_DONTNEED);
    memset((void *)agent.block_filter, 0, sizeof agent.block_filter);
    raised_restore_filter();
    if (atomic_exchange(&agent.suspended, false))
        agent.signalling = agent.owns_signal;
    begin_process();
}

void lifecycle_deactivate(void)
{
    agent.active = agent.watching_memory = false;
    timer_allow(false);
}

void lifecycle_suspend(void)
{
    lifecycle_deactivate();
    agent.suspended = true;
}

void lifecycle_exit(void)
{
    if (!agent_is_here())
        return;
    struct aside aside = agent_step_aside();
    tracing_finish();
    control_request(REQUEST_EXIT);
    agent_step_back(aside);
}

__attribute__((destructor)) static void unload(void)
{
    lifecycle_exit();
}
