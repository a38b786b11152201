/* Context: the sampler thread, and the thread that starts Python. */
#pragma once

#include "sampler/shared/settings.h"

/* A socket that is connected to the collector, or -1. Never waits, and refuses another user's. */
int dial_collector(const struct settings *settings);
