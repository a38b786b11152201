/* Opens what pytop has written. */
#pragma once

#include "base/error.h"
#include "profile/model/profile.h"

/* Reads a recording or a JSON profile, gzipped or not and told apart by content, into a new
 * profile. A recording that was cut short loads up to its last whole record, with a notice. The
 * message names `path`. */
bool load_profile(struct profile *profile, const char *path, struct error *error);
