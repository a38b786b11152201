/* How the agent hears that CUDA starts: the driver calls into the library that a variable names.
 * Until then, nothing of the GPU's is loaded. */
#pragma once

#include "sampler/shared/process.h"

/* Context: as Python starts. Sets the variable, if the machine has NVIDIA's driver. */
void injection_offer(struct process *process);
