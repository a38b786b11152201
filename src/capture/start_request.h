/* The request of base/late_request.h that starts a run. */
#pragma once

#include "capture/program.h"

/* Both paths are as the process sees them. `agent` is what its children get. Release it with
 * free(). */
char *start_request_new(const char *socket, const char *agent, struct agent_settings settings);
