/* Opens what pytop has written. */
#pragma once

#include "base/error.h"
#include "profile/model/profile.h"

/* Reads a recording or a JSON profile, gzipped or not and told apart by content, or a folder of
 * --record-dir, into a new
 * profile. A recording that was cut short loads up to its last whole record, with a notice. The
 * message names `path`. */
bool load_profile(struct profile *profile, const char *path, struct error *error);

/* The same between two times as the user typed them; either may be NULL. */
bool load_part(struct profile *profile, const char *path, const char *from, const char *to,
               struct error *error);
