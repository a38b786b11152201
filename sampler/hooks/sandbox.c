/* Calls by which a program confines itself: new namespaces and seccomp filters. */
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include "sampler/agent.h"
#include "sampler/control.h"
#include "sampler/hooks/real.h"
#include "sampler/lifecycle.h"
#include "sampler/seccomp.h"

#define ALONE_FOR_UNSHARE (CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM)

/* The kernel refuses some calls to a process with a second thread, so the sampler leaves for them.
 */
static bool sampler_leaves(bool needed)
{
    if (!needed || !agent_is_here())
        return false;
    struct aside aside = agent_step_aside();
    bool left = control_stop();
    agent_step_back(aside);
    return left;
}

static long sampler_returns(bool left, long result)
{
    if (!left)
        return result;
    struct aside aside = agent_step_aside();
    if (!agent.active || agent.no_new_sampler || !control_start())
        lifecycle_deactivate();
    agent_step_back(aside);
    return result;
}

/* A type of 0 could be any. */
static bool setns_needs_one_thread(int type)
{
    return type != CLONE_NEWNET && type != CLONE_NEWUTS && type != CLONE_NEWIPC &&
           type != CLONE_NEWPID;
}

EXPORT int unshare(int flags)
{
    bool left = sampler_leaves(flags & ALONE_FOR_UNSHARE);
    return (int)sampler_returns(left, resolved()->unshare(flags));
}

EXPORT int setns(int file, int type)
{
    bool left = sampler_leaves(setns_needs_one_thread(type));
    return (int)sampler_returns(left, resolved()->setns(file, type));
}

static void before_call(long number, const long arguments[])
{
    if (number == SYS_prctl && (int)arguments[0] == PR_SET_SECCOMP)
        seccomp_prepare((int)arguments[1] == SECCOMP_MODE_STRICT, arguments[2], false);
    else if (number == SYS_seccomp && (unsigned)arguments[0] <= SECCOMP_SET_MODE_FILTER)
        seccomp_prepare((unsigned)arguments[0] == SECCOMP_SET_MODE_STRICT && !(int)arguments[1],
                        arguments[2], arguments[1] & SECCOMP_FILTER_FLAG_TSYNC);
    else if (number == SYS_exit_group)
        lifecycle_exit();
}

/* Like libc's own, these two pass on whatever is where the arguments would be. */
EXPORT int prctl(int option, ...)
{
    long words[5] = {option};
    va_list arguments;
    va_start(arguments, option);
    for (size_t i = 1; i < COUNT_OF(words); i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    before_call(SYS_prctl, words);
    return resolved()->prctl(option, words[1], words[2], words[3], words[4]);
}

static SLOW_PATH long confining_syscall(long number, const long words[])
{
    before_call(number, words);
    bool left = sampler_leaves((number == SYS_unshare && words[0] & ALONE_FOR_UNSHARE) ||
                               (number == SYS_setns && setns_needs_one_thread((int)words[1])));
    return sampler_returns(
        left, real.syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]));
}

EXPORT long syscall(long number, ...)
{
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    resolved();
    if (number == SYS_prctl || number == SYS_seccomp || number == SYS_exit_group ||
        number == SYS_unshare || number == SYS_setns)
        return confining_syscall(number, words);
    return real.syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
