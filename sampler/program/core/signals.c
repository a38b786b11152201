#include "sampler/program/core/signals.h"

#include "sampler/shared/real.h"
#include "sampler/shared/timer.h"

/* These come from the thread's own instructions, and kill if they are blocked. */
static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};

void signals_hold(const struct agent *agent, struct held_signals *held, bool always)
{
    held->any = (always || agent->has_foreign_handler) && !agent->process.hands_off;
    if (!held->any)
        return;
    sigset_t set;
    sigfillset(&set);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&set, faults[i]);
    real.pthread_sigmask(SIG_BLOCK, &set, &held->before);
}

void signals_release(const struct held_signals *held)
{
    if (held->any)
        real.pthread_sigmask(SIG_SETMASK, &held->before, NULL);
}

void signals_note_handler(struct agent *agent, int number, sighandler_t handler)
{
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (number == faults[i])
            return;
    if (handler != SIG_DFL && handler != SIG_IGN &&
        !range_holds(agent->process.interpreter.module, (uintptr_t)handler))
        agent->has_foreign_handler = true;
}

void signals_claim_timer(struct agent *agent, signal_handler *handler)
{
    struct sigaction ours = {.sa_sigaction = handler,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    /* No handler of the program's may run, and perhaps jump away, while an event is half written.
     */
    sigfillset(&ours.sa_mask);
    agent->owns_signal = real.sigaction(TIMER_SIGNAL, NULL, &agent->program_action) == 0 &&
                         agent->program_action.sa_handler == SIG_DFL &&
                         real.sigaction(TIMER_SIGNAL, &ours, NULL) == 0;
    timer_allow(&agent->process, agent->owns_signal);
}
