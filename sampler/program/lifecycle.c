#include "sampler/program/lifecycle.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "sampler/program/core/signals.h"
#include "sampler/program/discovery.h"
#include "sampler/program/environment.h"
#include "sampler/program/gpu/injection.h"
#include "sampler/program/gpu/tracing.h"
#include "sampler/program/memory/raised.h"
#include "sampler/program/sampler_thread.h"
#include "sampler/program/seccomp.h"
#include "sampler/program/serve.h"
#include "sampler/program/thread_life.h"
#include "sampler/shared/code_registry.h"
#include "sampler/shared/real.h"
#include "sampler/thread/entry.h"

/* A forked child keeps a filter that is at most this part full, by a look at every so many counts.
 */
#define FILTER_SHARE 64
#define FILTER_STEP 16

/* The shared tables and then the sampler's lie in one mapping. */
static size_t sampler_offset(void)
{
    size_t page = getpagesize();
    return (sizeof(struct shared) + page - 1) / page * page;
}

static size_t state_size(void)
{
    return sampler_offset() + sampler_size();
}

/* Zero is the empty state of every table, and only the pages in use take memory. */
bool lifecycle_map_state(struct agent *agent)
{
    uint8_t *state = real.mmap(NULL, state_size(), PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (state == MAP_FAILED)
        return false;
    real.madvise(state, state_size(), MADV_NOHUGEPAGE);
    real.madvise(state, state_size(), MADV_WIPEONFORK);
    agent->process.shared = (struct shared *)state;
    agent->sampler = (struct sampler *)(state + sampler_offset());
    return true;
}

void lifecycle_wipe(struct agent *agent, bool shared_too)
{
    size_t kept = shared_too ? 0 : sampler_offset();
    real.madvise((uint8_t *)agent->process.shared + kept, state_size() - kept, MADV_DONTNEED);
}

void lifecycle_start_recording(struct agent *agent)
{
    struct process *process = &agent->process;
    local.heap = local.objects = local.copies = (struct countdown){0};
    local.random = 0;
    process->active = true;
    process->watching_memory = !process->settings.cpu_only;
    sampler_prepare(agent->sampler, process);
    if (!sampler_thread_start(agent))
        process_deactivate(process);
}

static void begin_process(struct agent *agent)
{
    agent->process.pid = getpid();
    agent->process.age_ns = 0;
    thread_life_enter_first(agent);
    lifecycle_start_recording(agent);
}

/* A sampler thread that finds the process inactive greets the collector, and ends. */
static void report_refusal(struct agent *agent)
{
    agent->process.pid = getpid();
    sampler_prepare(agent->sampler, &agent->process);
    if (sampler_thread_start(agent))
        sampler_thread_stop(agent);
}

bool lifecycle_find_python(struct agent *agent, void *caller)
{
    struct process *process = &agent->process;
    if (process->shared || !environment_read_settings(&agent->inherited, &process->settings))
        return false;
    enum interpreter_verdict verdict = discovery_find_interpreter(process, caller);
    if (verdict == INTERPRETER_ABSENT || !lifecycle_map_state(agent) ||
        !seccomp_inherited_is_safe(process))
        return false;
    clock_bypass_fakes();
    if (!process->settings.launched)
        serve_ensure_collector(&process->settings);
    if (verdict == INTERPRETER_REFUSED)
        report_refusal(agent);
    return verdict == INTERPRETER_READY;
}

void lifecycle_begin(struct agent *agent, signal_handler *on_timer)
{
    struct process *process = &agent->process;
    agent->inherited.may_hold_locks = !process->no_handover;
    injection_offer(process);
    if (!process->settings.cpu_only)
        raised_open_pool(agent);
    process->kernel = os_kernel_identify();
    if (process_uses_signals(process))
        signals_claim_timer(agent, on_timer);
    begin_process(agent);
}

void lifecycle_python_restarts(struct agent *agent, void *caller)
{
    if (!agent->process.active ||
        !range_holds(agent->process.interpreter.module, (uintptr_t)caller) ||
        interpreter_exists(&agent->process.interpreter))
        return;
    agent->python_allocator.wrapped = false;
    agent->process.region_variable = 0;
    agent->process.shared->restarts++;
    agent->process.shared->teardown_seen = false;
    code_registry_forget_all(agent->process.shared);
    local.heap = local.objects = local.copies = (struct countdown){0};
}

/* A count that is left only sends a few frees down the slow path, and to clear them is to copy
 * every page of the filter. Over many generations such counts would add up, and wrap. */
static void forget_parents_blocks(struct agent *agent)
{
    const uint8_t *counts = (const uint8_t *)agent->block_filter;
    unsigned sum = 0;
    for (size_t i = 0; i < sizeof agent->block_filter; i += FILTER_STEP)
        sum += counts[i];
    if (!agent->process.is_fork && sum * FILTER_STEP <= sizeof agent->block_filter / FILTER_SHARE)
        return;
    memset((void *)agent->block_filter, 0, sizeof agent->block_filter);
    raised_restore_filter(agent);
}

void lifecycle_after_fork(struct agent *agent)
{
    agent->process.forked_ns = 0;
    agent->process.greenlets.are_inherited = agent->process.greenlets.count;
    if (!agent->process.active && !agent->suspended) {
        /* A late run in the child would give its slot to another. */
        if (local.thread)
            pthread_setspecific(agent->exit_key, local.thread = NULL);
        return;
    }
    agent->process.active = agent->process.watching_memory = false;
    if (agent->process.hands_off || agent->process.no_new_sampler)
        return;
    /* Kernels before 4.14 have not wiped it. */
    lifecycle_wipe(agent, true);
    forget_parents_blocks(agent);
    agent->process.is_fork = true;
    if (atomic_exchange(&agent->suspended, false))
        agent->process.signalling = agent->owns_signal;
    begin_process(agent);
}

void lifecycle_suspend(struct agent *agent)
{
    process_deactivate(&agent->process);
    agent->suspended = true;
}

void lifecycle_exit(struct agent *agent)
{
    if (!process_is_profiled(&agent->process))
        return;
    struct aside aside = local_step_aside();
    tracing_finish(agent);
    control_request(&agent->process.shared->control, REQUEST_EXIT);
    local_step_back(aside);
}
