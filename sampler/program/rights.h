/* Keeps the agent's threads from having a right that the program has given up.
 *
 * Linux keeps credentials, capabilities, no_new_privs, seccomp filters, Landlock domains and
 * namespaces for each thread. The agent's threads always have those of one program thread, their
 * model: when that changes its own, they end, and it starts new ones, which inherit everything. */
#pragma once

#include "sampler/program/core/agent.h"

enum rights_change {
    CHANGE_NOTHING,
    CHANGE_OWN_THREAD,
    /* glibc repeats the call on every thread, and aborts if their results differ. */
    CHANGE_EVERY_THREAD,
};

/* Which of the agent's threads have left for a call. */
struct absence {
    enum rights_change change;
    bool is_replacing, sampler, gpu;
    int cancel_state;
};

/* Context: hooks, on the thread that makes the call. errno is kept. */
struct absence rights_before_change(struct agent *agent, enum rights_change change);
void rights_after_change(struct agent *agent, struct absence absence);

/* Context: hooks, around a fork. It takes turns with a change, or the child would get the
 * descriptors that are passing between two samplers. */
void rights_before_fork(struct agent *agent);
void rights_after_fork(struct agent *agent, bool is_child);

/* Context: the thread that is about to start the sampler. */
void rights_take_as_model(struct agent *agent);

/* Whether the agent's threads follow a change that the calling thread makes to itself. */
bool rights_follow_caller(struct agent *agent);
