/* From the options and variables of pushing to a pusher. */
#pragma once

#include "capture/pusher.h"
#include "cli/options.h"

/* Whether an option gives a URL; or for --serve, a variable. */
bool push_is_wanted(const struct options *options);

/* NULL with an empty message if none is wanted. */
struct pusher *push_start(const struct options *options, struct profile *profile,
                          struct error *error);
