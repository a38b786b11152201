/* Calls by which a program changes its rights. */
#include <linux/keyctl.h>
#include <linux/seccomp.h>
#include <stdarg.h>

#include "sampler/hooks/global.h"
#include "sampler/hooks/table.h"
#include "sampler/program/lifecycle.h"
#include "sampler/program/rights.h"
#include "sampler/program/seccomp.h"

/* Newer than some supported C libraries, and the same on both processors. */
#define CALL_LANDLOCK_RESTRICT_SELF 446
#define CALL_LSM_SET_SELF_ATTR 460
#define FLAG_NEW_TIME 0x80

/* These leave the caller's own rights as they are, and work beside other threads. */
#define HARMLESS_TO_UNSHARE (CLONE_NEWPID | FLAG_NEW_TIME | CLONE_FILES | CLONE_SYSVSEM)

#define FOLLOWING(change, call)                                                                    \
    ({                                                                                             \
        struct absence absence = rights_before_change(&agent, change);                             \
        __auto_type result = resolved()->call;                                                     \
        rights_after_change(&agent, absence);                                                      \
        result;                                                                                    \
    })

static enum rights_change own_if(bool changes)
{
    return changes ? CHANGE_OWN_THREAD : CHANGE_NOTHING;
}

static enum rights_change change_by_unshare(long flags)
{
    return own_if(flags & ~HARMLESS_TO_UNSHARE);
}

static enum rights_change change_by_setns(long type)
{
    return own_if((int)type != CLONE_NEWPID);
}

static enum rights_change prepare_prctl(const long words[])
{
    switch ((int)words[0]) {
    case PR_SET_SECCOMP:
        return seccomp_prepare(&agent, (int)words[1] == SECCOMP_MODE_STRICT, words[2], false);
    case PR_CAP_AMBIENT:
        return own_if((int)words[1] != PR_CAP_AMBIENT_IS_SET);
    case PR_CAPBSET_DROP:
    case PR_SET_KEEPCAPS:
    case PR_SET_NO_NEW_PRIVS:
    case PR_SET_SECUREBITS:
    case PR_SET_SPECULATION_CTRL:
        return CHANGE_OWN_THREAD;
    default:
        return CHANGE_NOTHING;
    }
}

static enum rights_change prepare_seccomp(const long words[])
{
    if ((unsigned)words[0] > SECCOMP_SET_MODE_FILTER)
        return CHANGE_NOTHING;
    return seccomp_prepare(&agent, (unsigned)words[0] == SECCOMP_SET_MODE_STRICT && !(int)words[1],
                           words[2], words[1] & SECCOMP_FILTER_FLAG_TSYNC);
}

static enum rights_change prepare_syscall(long number, const long words[])
{
    switch (number) {
    case SYS_exit_group:
        lifecycle_exit(&agent);
        return CHANGE_NOTHING;
    case SYS_prctl:
        return prepare_prctl(words);
    case SYS_seccomp:
        return prepare_seccomp(words);
    case SYS_unshare:
        return change_by_unshare((int)words[0]);
    case SYS_setns:
        return change_by_setns(words[1]);
    case SYS_keyctl:
        return own_if((int)words[0] == KEYCTL_JOIN_SESSION_KEYRING);
    case SYS_capset:
    case SYS_setuid:
    case SYS_setgid:
    case SYS_setreuid:
    case SYS_setregid:
    case SYS_setresuid:
    case SYS_setresgid:
    case SYS_setfsuid:
    case SYS_setfsgid:
    case SYS_setgroups:
    case CALL_LANDLOCK_RESTRICT_SELF:
    case CALL_LSM_SET_SELF_ATTR:
        return CHANGE_OWN_THREAD;
    default:
        return CHANGE_NOTHING;
    }
}

/* Like libc's own, these two pass on whatever is where the arguments would be. */
int hook_prctl(int option, ...)
{
    long words[5] = {option};
    va_list arguments;
    va_start(arguments, option);
    for (size_t i = 1; i < COUNT_OF(words); i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    return FOLLOWING(prepare_prctl(words), prctl(option, words[1], words[2], words[3], words[4]));
}

long hook_syscall(long number, ...)
{
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    enum rights_change change = prepare_syscall(number, words);
    if (LIKELY(change == CHANGE_NOTHING))
        return resolved()->syscall(number, words[0], words[1], words[2], words[3], words[4],
                                   words[5]);
    return FOLLOWING(change,
                     syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]));
}

#define FOLLOWED(name, change, parameters, arguments)                                              \
    int hook_##name parameters                                                                     \
    {                                                                                              \
        return FOLLOWING(change, name arguments);                                                  \
    }

FOLLOWED(unshare, change_by_unshare(flags), (int flags), (flags))
FOLLOWED(setns, change_by_setns(type), (int file, int type), (file, type))
FOLLOWED(capset, CHANGE_OWN_THREAD, (void *header, const void *sets), (header, sets))
FOLLOWED(setfsuid, CHANGE_OWN_THREAD, (uid_t id), (id))
FOLLOWED(setfsgid, CHANGE_OWN_THREAD, (gid_t id), (id))
FOLLOWED(setuid, CHANGE_EVERY_THREAD, (uid_t id), (id))
FOLLOWED(setgid, CHANGE_EVERY_THREAD, (gid_t id), (id))
FOLLOWED(seteuid, CHANGE_EVERY_THREAD, (uid_t id), (id))
FOLLOWED(setegid, CHANGE_EVERY_THREAD, (gid_t id), (id))
FOLLOWED(setreuid, CHANGE_EVERY_THREAD, (uid_t r, uid_t e), (r, e))
FOLLOWED(setregid, CHANGE_EVERY_THREAD, (gid_t r, gid_t e), (r, e))
FOLLOWED(setresuid, CHANGE_EVERY_THREAD, (uid_t r, uid_t e, uid_t s), (r, e, s))
FOLLOWED(setresgid, CHANGE_EVERY_THREAD, (gid_t r, gid_t e, gid_t s), (r, e, s))
FOLLOWED(setgroups, CHANGE_EVERY_THREAD, (size_t count, const gid_t *ids), (count, ids))
FOLLOWED(initgroups, CHANGE_EVERY_THREAD, (const char *user, gid_t id), (user, id))

SANDBOX_HOOKS(EXPORT_HOOK)
