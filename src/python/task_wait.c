#include "python/task_wait.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#define SYSCALL_ARGUMENTS 6
#define LOWEST_ADDRESS 4096

/* Not strtoull, which follows the program's locale and needs a newer glibc in new builds. */
uint64_t task_parse(const char **text, unsigned base)
{
    const char *at = *text + strspn(*text, " ");
    if (at[0] == '0' && at[1] == 'x')
        at += 2;
    uint64_t value = 0;
    for (;; at++) {
        unsigned digit = *at >= 'a' ? *at - 'a' + 10u : *at <= '9' ? *at - (unsigned)'0' : base;
        if (digit >= base)
            break;
        value = value * base + digit;
    }
    *text = at;
    return value;
}

/* After a stop, a timed wait goes on under another number but with its own arguments. Only three
 * calls do: a sleep, which starts with a clock's id; a futex wait; and poll. */
static uint64_t restarted_call(const uint64_t arguments[])
{
    uint32_t operation = (uint32_t)arguments[1];
    bool waits_for_bits = (operation & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET &&
                          (uint32_t)arguments[5] == FUTEX_BITSET_MATCH_ANY;
    if (arguments[0] < LOWEST_ADDRESS || arguments[1] > UINT32_MAX)
        return SYS_clock_nanosleep;
    return waits_for_bits || operation == FUTEX_WAIT_PRIVATE ? SYS_futex : SYS_ppoll;
}

static enum thread_state kind_of_call(uint64_t number, const uint64_t arguments[],
                                      struct py_extent gil)
{
    switch (number == SYS_restart_syscall ? restarted_call(arguments) : number) {
    case SYS_futex:
        return arguments[0] - gil.address < gil.size ? THREAD_WAIT_GIL : THREAD_WAIT_LOCK;
    case SYS_flock:
    case SYS_fcntl:
    case SYS_semop:
    case SYS_semtimedop:
        return THREAD_WAIT_LOCK;
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
        return (int)arguments[0] ? THREAD_WAIT_IO : THREAD_WAIT_SLEEP;
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
        return (int)arguments[1] ? THREAD_WAIT_IO : THREAD_WAIT_SLEEP;
#ifdef SYS_pause
    case SYS_pause:
#endif
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return THREAD_WAIT_SLEEP;
    default:
        return THREAD_WAIT_IO;
    }
}

struct task_wait task_wait_parse(const char *text, struct py_extent gil)
{
    if (text[0] == 'r')
        return (struct task_wait){THREAD_RUNNING, 0};
    /* "-1": blocked outside a system call, as on a page that is being read in. */
    if (text[0] == '-')
        return (struct task_wait){THREAD_WAIT_IO, 0};
    const char *at = text;
    uint64_t number = task_parse(&at, 10), arguments[SYSCALL_ARGUMENTS];
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = task_parse(&at, 16);
    return (struct task_wait){kind_of_call(number, arguments, gil), task_parse(&at, 16)};
}

enum thread_state task_wait_in_function(const char *text)
{
    return strstr(text, "futex")       ? THREAD_WAIT_LOCK
           : strstr(text, "nanosleep") ? THREAD_WAIT_SLEEP
                                       : THREAD_WAIT_IO;
}
