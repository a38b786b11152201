/* A profile's files as the screen shows them: short names, and text decoded when first needed. */
#pragma once

#include "base/source_text.h"
#include "profile/profile.h"

struct shown_file;

/* Start one with `profile` alone. */
struct sources {
    const struct profile *profile;
    /* By file id. */
    ARRAY(struct shown_file) files;
};

struct label {
    char text[320];
};

void sources_free(struct sources *sources);

/* The last part of the path; the last two where that would not tell files apart. */
const char *sources_name(struct sources *sources, struct place place);
/* As "app.py:31"; for native code, its library. */
struct label sources_where(struct sources *sources, struct place place);

/* Has no lines when the file is missing. Valid until the next call for another file. */
const struct source_text *sources_text(struct sources *sources, uint32_t file_id);
struct source_line sources_statement(struct sources *sources, struct place place);
/* Why the text is absent or not to be trusted, or NULL. */
const char *sources_caveat(const struct sources *sources, uint32_t file_id);

/* Looks in the name, the function and the statement; in the whole path if `needle` has a slash. */
bool sources_match(struct sources *sources, struct place place, const char *needle);
