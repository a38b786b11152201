#include "sampler/program/gpu/injection.h"

#include "os/kernel.h"
#include "sampler/shared/real.h"
#include "sampler/shared/shared.h"

void injection_offer(struct process *process)
{
    Dl_info self;
    char path[PATH_MAX];
    if (process->settings.no_gpu ||
        !(process->settings.expects_gpu || os_kernel_has_nvidia_driver()) ||
        !dladdr((void *)injection_offer, &self) || !realpath(self.dli_fname, path))
        return;
    const char *present = getenv(INJECTION_VARIABLE);
    process->injection_taken =
        present && *present && strcmp(basename(present), basename(path)) != 0;
    if (!process->injection_taken)
        setenv(INJECTION_VARIABLE, path, 1);
}
