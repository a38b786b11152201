/* How the agent hears that CUDA starts: the driver calls into the library that a variable names.
 * Until then, nothing of the GPU's is loaded. */
#pragma once

#include <stdint.h>

/* Context: as Python starts. Sets the variable, if the machine has NVIDIA's driver. */
void injection_offer(void);

/* Context: the sampler thread. Bits of enum status_flag. */
uint64_t injection_status(void);

/* Why launches are not traced, for the user; NULL if they are, or CUDA has not started. */
const char *injection_problem(void);
