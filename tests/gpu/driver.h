/* What the stand-ins for the CUDA driver and for CUPTI share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One call of the program's, and what it makes the device do. fake_cuda.py has its twin.
 */
struct job {
    /* As CUPTI names them. Either may be NULL. */
    const char *runtime_call, *driver_call;
    const char *kernel;
    uint64_t time_ns, bytes;
    /* A CUpti_ActivityKind and a CUpti_ActivityMemcpyKind. */
    uint32_t kind, direction;
    /* More than one for a graph. */
    uint32_t records;
    uint32_t device;
};

/* Set by CUPTI, once it has a client. */
extern void (*driver_tool)(const struct job *job, uint32_t correlation);

/* Aborts on a thread that does not have the descriptor which cuInit opened. */
void driver_touch_device(void);
