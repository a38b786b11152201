/* Keeps the timers' signal from a program that blocks it or wants it for itself. */
#include "sampler/hooks/global.h"
#include "sampler/hooks/table.h"
#include "sampler/hooks/timer.h"
#include "sampler/program/core/signals.h"
#include "sampler/program/late/older_threads.h"
#include "sampler/program/memory/sample.h"
#include "sampler/program/stack/spare_stack.h"
#include "sampler/shared/timer.h"

/* While the program's action is the default, which is to ignore, the agent's stands in unseen. */
int hook_sigaction(int number, const struct sigaction *action, struct sigaction *previous)
{
    if (action)
        signals_note_handler(&agent, number, action->sa_handler);
    /* One of the first steps of the interpreter's teardown. */
    if (number == SIGINT && action && action->sa_handler == SIG_DFL)
        sample_see_teardown(&agent);
    if (number != TIMER_SIGNAL || !process_uses_signals(&agent.process))
        return resolved()->sigaction(number, action, previous);
    bool was_owned = agent.owns_signal;
    struct sigaction stood_in_for = agent.program_action;
    bool wants_default = action && action->sa_handler == SIG_DFL;
    /* A vfork child shares these variables with its parent, but has actions of its own. */
    bool here = action && process_is_profiled(&agent.process);
    if (here && !wants_default) {
        timer_allow(&agent.process, false);
        agent.owns_signal = false;
    }
    int result = real.sigaction(number, action, previous);
    if (result == 0 && previous && was_owned && previous->sa_sigaction == on_timer_signal)
        *previous = stood_in_for;
    if (result == 0 && here && wants_default)
        signals_claim_timer(&agent, on_timer_signal);
    return result;
}

sighandler_t hook_signal(int number, sighandler_t handler)
{
    signals_note_handler(&agent, number, handler);
    if (number != TIMER_SIGNAL || handler == SIG_ERR)
        return resolved()->signal(number, handler);
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART}, previous;
    sigaddset(&action.sa_mask, number);
    return hook_sigaction(number, &action, &previous) == 0 ? previous.sa_handler : SIG_ERR;
}

/* A blocked signal would stay pending for the program to find, so the timer stops first. */
static int change_mask(__typeof__(sigprocmask) *next, int how, const sigset_t *set,
                       sigset_t *previous)
{
    struct thread *thread = local.thread;
    bool named = set && sigismember(set, TIMER_SIGNAL) == 1;
    if (!thread && named && how != SIG_UNBLOCK && agent.process.age_ns &&
        process_is_profiled(&agent.process))
        older_threads_see_blocking(&agent);
    if (!set || !thread)
        return next(how, set, previous);
    bool blocks = how == SIG_SETMASK ? named : named ? how == SIG_BLOCK : thread->blocks_signal;
    /* Between runs too, since the next one goes by this. */
    if (blocks == thread->blocks_signal || !process_is_known(&agent.process))
        return next(how, set, previous);
    if (blocks)
        timer_set_blocked(&agent.process, thread, true);
    int result = next(how, set, previous);
    if (!blocks && result == 0)
        timer_set_blocked(&agent.process, thread, false);
    return result;
}

int hook_pthread_sigmask(int how, const sigset_t *set, sigset_t *previous)
{
    return change_mask(resolved()->pthread_sigmask, how, set, previous);
}

int hook_sigprocmask(int how, const sigset_t *set, sigset_t *previous)
{
    return change_mask(resolved()->sigprocmask, how, set, previous);
}

int hook_sigaltstack(const stack_t *wanted, stack_t *previous)
{
    resolved();
    return spare_stack_exchange(wanted, previous);
}

SIGNAL_HOOKS(EXPORT_HOOK)
