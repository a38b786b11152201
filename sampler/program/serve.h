/* Starts a collector for a program that was preloaded without the launcher.
 *
 * Context: the thread that starts Python, before it does. */
#pragma once

#include "sampler/shared/settings.h"

/* Returns once something listens on the socket, or pytop has said on stderr why nothing can. */
void serve_ensure_collector(const struct settings *settings);
