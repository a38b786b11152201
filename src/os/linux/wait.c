/* The kind of wait, from the call that a thread is in. */
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

#include "os/linux/parse.h"

#define SYSCALL_ARGUMENTS 6
#define LOWEST_ADDRESS 4096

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

static enum thread_state kind_of_call(uint64_t number, const uint64_t arguments[])
{
    switch (number) {
    case SYS_futex:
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

struct os_wait parse_syscall(const char *text)
{
    if (text[0] == 'r')
        return (struct os_wait){.state = THREAD_RUNNING};
    /* "-1": blocked outside a system call, as on a page that is being read in. */
    if (text[0] == '-')
        return (struct os_wait){.state = THREAD_WAIT_IO};
    uint64_t number = parse_number(&text, 10), arguments[SYSCALL_ARGUMENTS];
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = parse_number(&text, 16);
    if (number == SYS_restart_syscall)
        number = restarted_call(arguments);
    return (struct os_wait){.state = kind_of_call(number, arguments),
                            .lock = number == SYS_futex ? arguments[0] : 0,
                            .stack_pointer = parse_number(&text, 16)};
}

enum thread_state parse_wchan(const char *text)
{
    return strstr(text, "futex")       ? THREAD_WAIT_LOCK
           : strstr(text, "nanosleep") ? THREAD_WAIT_SLEEP
                                       : THREAD_WAIT_IO;
}
