#include "sampler/program/late/run.h"

#include "base/clock.h"
#include "base/number.h"
#include "os/thread.h"
#include "sampler/program/core/signals.h"
#include "sampler/program/discovery.h"
#include "sampler/program/environment.h"
#include "sampler/program/late/leftovers.h"
#include "sampler/program/late/older_threads.h"
#include "sampler/program/lifecycle.h"
#include "sampler/program/memory/raised.h"
#include "sampler/program/sampler_thread.h"
#include "sampler/program/seccomp.h"
#include "sampler/program/stack/own_reader.h"
#include "sampler/shared/real.h"
#include "sampler/shared/timer.h"

#define FILTER_FORBIDS "a seccomp filter forbids calls that the agent needs"

const char *late_run_check(struct agent *agent, void *caller)
{
    struct process *process = &agent->process;
    if (process->active)
        return "it is being profiled already";
    if (process->hands_off || process->no_new_sampler || !older_threads_share_filters())
        return FILTER_FORBIDS;
    if (agent->suspended)
        return "it has confined itself so that the agent can have no thread";
    if (process->refusal[0])
        return process->refusal;
    int filters = os_thread_filters(OS_THIS_THREAD, 0) + 1;
    if (filters != agent->filters_tried && !seccomp_inherited_is_safe(process))
        return FILTER_FORBIDS;
    agent->filters_tried = filters;
    if (agent->next_code_destructor)
        return NULL;
    enum interpreter_verdict verdict = discovery_find_interpreter(process, caller);
    if (verdict != INTERPRETER_READY)
        return verdict == INTERPRETER_REFUSED ? process->refusal : "its interpreter is not CPython";
    return process->shared || lifecycle_map_state(agent) ? NULL : "it has no room for the agent";
}

void late_run_find_regions(struct agent *agent)
{
    struct own_reader own;
    own_reader_begin(&own, &agent->process, 0);
    struct py_regions found = py_regions_find(&own.reader);
    agent->process.context_type = found.context_type;
    agent->process.region_variable = found.variable;
}

static void take_signal(struct agent *agent, signal_handler *on_timer)
{
    struct sigaction action;
    bool is_claimed = false;
    for (int number = 1; number < NSIG; number++) {
        if (real.sigaction(number, NULL, &action) != 0)
            continue;
        if (action.sa_sigaction == on_timer)
            is_claimed = true;
        else
            signals_note_handler(agent, number, action.sa_handler);
    }
    agent->owns_signal = is_claimed;
    if (!process_uses_signals(&agent->process))
        return;
    if (is_claimed)
        timer_allow(&agent->process, true);
    else
        signals_claim_timer(agent, on_timer);
}

static bool clear_last_run(struct agent *agent)
{
    struct process *process = &agent->process;
    bool is_forked = process->pid != getpid();
    if (!is_forked)
        sampler_thread_stop(agent);
    if (!is_forked && process->shared->control.serving)
        return false;
    lifecycle_wipe(agent, is_forked);
    if (!is_forked)
        leftovers_clear(agent);
    process->pid = getpid();
    return true;
}

const char *late_run_begin(struct agent *agent, char *const *settings, signal_handler *on_timer)
{
    struct process *process = &agent->process;
    if (!clear_last_run(agent))
        return "the agent's last run has not ended yet";
    inherited_replace(&agent->inherited, settings);
    if (!environment_read_late_settings(&agent->inherited, &process->settings))
        return "no socket was named";
    clock_bypass_fakes();
    struct os_stat stat = {0};
    os_stat(OS_SELF, 0, &stat);
    process->is_late = true;
    process->age_ns = stat.state ? number_max(clock_now() - stat.start_ns, 1) : 1;
    process->kernel = os_kernel_identify();
    process->missed_cuda = !process->settings.no_gpu && os_kernel_has_nvidia_driver();
    agent->inherited.may_hold_locks = !process->no_handover && !agent->inherited.filtered;
    if (!process->settings.cpu_only && !process->object_pool.start)
        raised_open_pool(agent);
    late_run_find_regions(agent);
    older_threads_enlist(agent);
    take_signal(agent, on_timer);
    lifecycle_start_recording(agent);
    return process->active ? NULL : "it cannot start a thread, or cannot reach pytop's socket";
}

void late_run_end(struct agent *agent)
{
    if (!process_is_profiled(&agent->process) || !agent->process.is_late)
        return;
    control_request(&agent->process.shared->control, REQUEST_EXIT);
    sampler_thread_stop(agent);
}
