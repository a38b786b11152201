/* Context: anywhere. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

/* Lets the kernel read memory that may not be mapped. False where that is forbidden, too. */
static inline bool memory_read_by_kernel(pid_t tid, uintptr_t address, void *out, size_t size)
{
    struct iovec here = {out, size}, there = {(void *)address, size};
    return process_vm_readv(tid, &here, 1, &there, 1, 0) == (ssize_t)size;
}
