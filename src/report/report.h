/* The formats that a profile can be written in. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "profile/columns.h"

struct report_options {
    struct query query;
    /* --reduced-profile. */
    bool reduced;
    /* For text. A `width` of 0 is that of a file. */
    bool color, ascii;
    int width;
};

/* The whole run, plain. */
struct report_options report_defaults(const struct profile *profile);

struct format {
    /* For --format; and how a file's name ends, with its dot. */
    const char *name, *extension;
    const char *help;
    /* It is appended to during the run: use report/recording.h. report_save still works, and
     * writes what the profile holds. */
    bool streamed;
    bool (*write)(FILE *out, struct profile *profile, const struct report_options *options);
};

size_t format_count(void);
const struct format *format_at(size_t index);

/* By `name` if that is not NULL, else by the extension of `path`. NULL, with the choices in
 * `error`, when there is none. */
const struct format *format_find(const char *name, const char *path, struct error *error);

/* Whether report_save could write there. Changes nothing. */
bool report_check_path(const char *path, struct error *error);

/* Replaces `path` atomically; a device or a pipe is written in place. */
bool report_save(const char *path, const struct format *format, struct profile *profile,
                 const struct report_options *options, struct error *error);

/* The text report, as --headless prints it. */
bool report_text(FILE *out, struct profile *profile, const struct report_options *options);

/* A few lines for the scrollback: the totals, the top lines and any leaks. */
bool report_brief(FILE *out, struct profile *profile, const struct report_options *options);

struct diff;

/* Uses only the options for text. */
bool report_diff(FILE *out, const struct diff *diff, const struct report_options *options);
