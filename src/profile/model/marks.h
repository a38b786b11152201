/* Packages that the user has marked as their code, or as not. A mark changes which line pays for
 * every stack, past and future. */
#pragma once

#include "profile/model/profile.h"

/* Marks the file's package, or takes back its mark. Releases the sums of query_keep_sums. False if
 * there are too many marks, or the name has a newline. */
bool marks_toggle(struct profile *profile, uint32_t file_id, bool yours);

/* Takes on the marks in a sender's name for its scope, if they differ from those in the name
 * before, which `followed` keeps. That is how a recording opens as it was left. */
void marks_follow(struct profile *profile, struct span scope_name, char **followed);

/* What counts as your code now, as a sentence without a subject. Release with free(). */
char *marks_describe(const struct profile *profile);
