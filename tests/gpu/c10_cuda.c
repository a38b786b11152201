/* Stands in for PyTorch's libc10_cuda.so, which calls libc10.so through jump slots. */
#include "sampler/shared/torch_abi.h"

void allocator_block(void *block, int64_t size, size_t reserved, int type)
{
    torch_report_block(block, size, 0, reserved, (struct torch_device){(int8_t)type, 0});
}

void allocator_fail(int64_t size)
{
    torch_report_failure(size, 0, 0, (struct torch_device){TORCH_DEVICE_CUDA, 0});
}
