#include "os/kernel.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "os/linux/parse.h"
#include "os/linux/procfs.h"

struct os_kernel os_kernel_identify(void)
{
    struct utsname system = {0};
    uname(&system);
    return parse_kernel(system.release, system.version);
}

int os_kernel_ptrace_scope(void)
{
    char text[8];
    const char *at = text;
    proc_read_path("/proc/sys/kernel/yama/ptrace_scope", text, sizeof text);
    return (int)parse_number(&at, 10);
}

bool os_kernel_has_nvidia_driver(void)
{
    /* The last two are WSL's and Jetson's. */
    static const char *const signs[] = {"/dev/nvidiactl", "/proc/driver/nvidia", "/dev/dxg",
                                        "/dev/nvmap"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (access(signs[i], F_OK) == 0)
            return true;
    return false;
}
