/* Finds the file of a function that cloudpickle sent to a worker, as joblib, dask and Ray do.
 *
 * Such a function keeps its name and its line numbers, but not its file's name. */
#pragma once

#include "profile/feed/admission.h"
#include "wire/evidence.h"

/* The one file whose text is that function; 0 if there is none, or more than one. */
uint32_t shipped_file(struct profile *profile, const struct agent_frame *frame,
                      const struct evidence *evidence);
