/* A profile's files as the screen shows them: short names, and text decoded when first needed. */
#pragma once

#include "base/source_text.h"
#include "profile/model/profile.h"

struct shown_file;

/* Start one with `profile` alone. */
struct catalog {
    const struct profile *profile;
    /* By file id. */
    ARRAY(struct shown_file) files;
};

struct label {
    char text[320];
};

void catalog_free(struct catalog *catalog);

/* The last part of the path; more where that would not tell files apart. */
const char *catalog_name(struct catalog *catalog, struct place place);
/* As "app.py:31"; for native code, its library. A long folder is shortened. */
struct label catalog_where(struct catalog *catalog, struct place place);
/* The same in `width` columns. The folder gives way first, and the line number never. */
struct label catalog_where_within(struct catalog *catalog, struct place place, int width);
/* Of the name and the number alone. */
int catalog_where_least_width(struct catalog *catalog, struct place place);
/* From the folder that the program started in, if the file is below that. */
const char *catalog_path(const struct catalog *catalog, struct place place);
/* Native code without a symbol, which goes by the name of its library. */
bool catalog_is_nameless(struct place place);
/* As "Cart.total.<lambda>": without the "<locals>" of a qualified name. */
struct label catalog_function(struct catalog *catalog, struct place place);

/* Has no lines when the file is missing. Valid until the next call for another file. */
const struct source_text *catalog_text(struct catalog *catalog, uint32_t file_id);
struct source_line catalog_statement(struct catalog *catalog, struct place place);
/* Why the text is absent or not to be trusted, or NULL. */
const char *catalog_caveat(const struct catalog *catalog, uint32_t file_id);

/* Looks in the name, the function and the statement; in the whole path if `needle` has a slash. */
bool catalog_match(struct catalog *catalog, struct place place, const char *needle);
