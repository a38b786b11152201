#include "sampler/shared/kernel.h"

#include <string.h>
#include <sys/utsname.h>

#include "python/task_wait.h"

/* Whatever release it claims to be. */
#define GVISOR_VERSION "#1 SMP Sun Jan 10 15:06:54 PST 2016"

/* From this release, a CPU timer expires as its thread returns to user code
 * (POSIX_CPU_TIMERS_TASK_WORK). Before, it did so in the tick, which may be inside a call. */
#define RELEASE(major, minor) ((major)*1000 + (minor))
#ifdef __aarch64__
#define FIRST_SAFE_RELEASE RELEASE(5, 16)
#else
#define FIRST_SAFE_RELEASE RELEASE(5, 9)
#endif

struct kernel kernel_identify(void)
{
    struct utsname system = {0};
    uname(&system);
    const char *at = system.release;
    uint64_t major = task_parse(&at, 10);
    at += *at == '.';
    bool is_gvisor = strcmp(system.version, GVISOR_VERSION) == 0;
    return (struct kernel){is_gvisor,
                           !is_gvisor && RELEASE(major, task_parse(&at, 10)) >= FIRST_SAFE_RELEASE};
}
