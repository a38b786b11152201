/* What the stand-ins for the CUDA driver and for CUPTI share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define UNTIL_DONE 1

/* One call of the program's, and what it makes the device do. fake_cuda.py has its twin.
 */
struct job {
    /* As CUPTI names them. Either may be NULL. */
    const char *runtime_call, *driver_call;
    const char *kernel;
    const void *arguments;
    /* With a `start_ns` of 0, the work follows what the device has been given before. */
    uint64_t start_ns, time_ns, bytes;
    /* The call spins until then. UNTIL_DONE stands for the end of all work. */
    uint64_t until_ns;
    /* A CUpti_ActivityKind and a CUpti_ActivityMemcpyKind. */
    uint32_t kind, direction;
    /* More than one for a graph. */
    uint32_t records;
    uint32_t device, result;
    /* Its record comes only with a forced flush. */
    uint32_t is_late;
};

/* Set by CUPTI, once it has a client. */
extern void (*driver_tool)(const struct job *job, uint32_t correlation);

/* For the tool to call, between the two ends of the program's call. The first gives the start of
 * the work by the monotonic clock. */
uint64_t driver_queue(const struct job *job);
void driver_wait(const struct job *job);

/* Aborts on a thread that does not have the descriptor which cuInit opened. */
void driver_touch_device(void);
