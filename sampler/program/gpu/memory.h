/* Notes each piece of device memory that is taken or given back.
 *
 * Context: as origin.h. */
#pragma once

#include "sampler/shared/gpu_events.h"

/* From PyTorch's allocator: EVENT_GPU_BLOCK or EVENT_GPU_FAILURE. */
void memory_see_block(struct process *process, struct gpu_call_event *event);

/* From the driver. Each is given both ends of its calls. */
void memory_see_allocate(struct process *process, const struct cupti_call *call);
void memory_see_allocate_rows(struct process *process, const struct cupti_call *call);
void memory_see_create(struct process *process, const struct cupti_call *call);
void memory_see_map(struct process *process, const struct cupti_call *call);
void memory_see_free(struct process *process, const struct cupti_call *call);
void memory_see_release(struct process *process, const struct cupti_call *call);
void memory_see_unmap(struct process *process, const struct cupti_call *call);
