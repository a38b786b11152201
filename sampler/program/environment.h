/* Reads the agent's settings from the environment.
 *
 * Context: the thread that starts a run. */
#pragma once

#include "sampler/program/children/inherited.h"
#include "sampler/shared/settings.h"

/* False when the agent is to stay inert: no socket is named, or the C library is not glibc. */
bool environment_read_settings(struct inherited *inherited, struct settings *settings);

/* After inherited_replace. The socket's path must be absolute. */
bool environment_read_late_settings(struct inherited *inherited, struct settings *settings);
