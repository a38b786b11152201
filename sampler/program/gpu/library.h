/* Finding and loading CUPTI.
 *
 * Context: the thread that starts CUDA. */
#pragma once

#include <stdbool.h>

#include "sampler/shared/cupti_abi.h"

/* False if there is no copy with all the functions. The library is never unloaded. */
bool library_load_cupti(struct cupti *cupti);

/* Ask before any call into CUPTI: some versions crash when they cannot use the driver. */
bool library_suits_driver(const struct cupti *cupti);
