/* The printable text of lines, for reports. It decodes one file at a time, so ask file by file. */
#pragma once

#include "base/source_text.h"
#include "profile/model/profile.h"

/* Start with only `profile` set. */
struct statements {
    const struct profile *profile;
    uint32_t file_id;
    struct source_text source;
};

/* These give "" where there is no text. What they give lasts until another file is asked for. */
const char *statements_line(struct statements *statements, uint32_t file_id, uint32_t number);

/* Without its indentation. */
const char *statements_get(struct statements *statements, const struct place *place);

void statements_free(struct statements *statements);
