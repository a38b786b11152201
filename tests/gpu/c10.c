/* Stands in for PyTorch's libc10.so, whose reports go to its own profiler. */
#include "sampler/shared/torch_abi.h"

int64_t c10_reported_bytes, c10_failures;

void torch_report_block(void *block, int64_t size, size_t allocated, size_t reserved,
                        struct torch_device device)
{
    (void)block, (void)allocated, (void)reserved, (void)device;
    __atomic_add_fetch(&c10_reported_bytes, size, __ATOMIC_RELAXED);
}

void torch_report_failure(int64_t size, size_t allocated, size_t reserved,
                          struct torch_device device)
{
    (void)size, (void)allocated, (void)reserved, (void)device;
    c10_failures++;
}
