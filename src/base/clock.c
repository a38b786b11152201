#include "base/clock.h"

#include <dlfcn.h>

int (*clock_source)(clockid_t clock, struct timespec *time) = clock_gettime;

void clock_bypass_fakes(void)
{
    void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    if (libc)
        clock_source = dlsym(libc, "clock_gettime");
}
