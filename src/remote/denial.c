#include "remote/denial.h"

#include <unistd.h>

#include "os/kernel.h"
#include "os/process.h"

void denial_explain(pid_t pid, struct error *error)
{
    int scope = os_kernel_ptrace_scope();
    const char *way_out = "use sudo; in a container, add the SYS_PTRACE capability";
    if (scope == 3)
        way_out = "Yama's ptrace_scope is 3, which forbids it until reboot; start the program with "
                  "`pytop COMMAND`";
    else if (geteuid() == 0)
        way_out = "even root needs the SYS_PTRACE capability, as from `docker run --cap-add "
                  "SYS_PTRACE`";
    else if (!os_process_is_ours(pid))
        way_out = "it is another user's, so use sudo; in a container, also add the SYS_PTRACE "
                  "capability";
    else if (scope == 1 || scope == 2)
        way_out = "Yama forbids it, so use sudo or `sudo sysctl kernel.yama.ptrace_scope=0`; in a "
                  "container, add the SYS_PTRACE capability";
    error_set(error, "permission denied to read process %d: %s", pid, way_out);
}
