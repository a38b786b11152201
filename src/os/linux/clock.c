#include "os/clock.h"

/* Linux makes the id of a CPU clock from the inverted id of its owner and three low bits: one that
 * marks a thread, and two for the kind, which enum os_cpu_clock numbers alike. libc offers only the
 * precise kind. */
#define OWNER_SHIFT 3
#define OF_THREAD 4

clockid_t os_process_clock(pid_t pid, enum os_cpu_clock kind)
{
    return (clockid_t)(~(unsigned)pid << OWNER_SHIFT | kind);
}

clockid_t os_thread_clock(pid_t tid, enum os_cpu_clock kind)
{
    return os_process_clock(tid, kind) | OF_THREAD;
}
