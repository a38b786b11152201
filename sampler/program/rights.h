/* Keeps the agent's threads from having a right that the program has given up.
 *
 * Linux keeps credentials, capabilities, no_new_privs, seccomp filters, Landlock domains and
 * namespaces for each thread. The agent's threads always have those of one program thread, their
 * model: when that changes its own, they end, and it starts new ones, which inherit everything. */
#pragma once

#include <linux/capability.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* What decides whether setuid and its kin succeed, and what they leave. */
struct credentials {
    uid_t users[3];
    gid_t groups[3];
    struct __user_cap_data_struct capabilities[_LINUX_CAPABILITY_U32S_3];
    int securebits;
};

struct rights {
    /* NULL once it has ended. */
    struct thread *_Atomic model;
    struct credentials credentials;
    /* The sampler's own: see rights_are_shared. */
    int64_t next_check_ns;
    int sharer, misses;
};

enum rights_change {
    CHANGE_NOTHING,
    CHANGE_OWN_THREAD,
    /* glibc repeats the call on every thread, and aborts if their results differ. */
    CHANGE_EVERY_THREAD,
};

/* Which of the agent's threads have left for a call. */
struct absence {
    enum rights_change change;
    bool sampler, gpu;
};

/* Context: hooks, on the thread that makes the call. errno is kept. */
struct absence rights_before_change(enum rights_change change);
void rights_after_change(struct absence absence);

/* Context: the thread that is about to start the sampler. */
void rights_take_as_model(void);

/* Whether the agent's threads follow a change that the calling thread makes to itself. */
bool rights_follow_caller(void);

/* For changes that no hook saw. False once no thread of the program has the sampler's rights.
 *
 * Context: the sampler thread. */
bool rights_are_shared(int64_t now_ns);
