/* Whether a file's text is the code that ran. */
#pragma once

#include "profile/model/profile.h"
#include "wire/evidence.h"

/* False if the text contradicts what is known of a function, a class body or a module. */
bool source_matches(const struct profile *profile, uint32_t file_id, const char *function,
                    uint32_t first_line, const struct evidence *evidence);

/* The stricter test for code that does not name its file: the text must also define it there. */
bool source_proves(const struct profile *profile, uint32_t file_id, const char *function,
                   uint32_t first_line, const struct evidence *evidence);
