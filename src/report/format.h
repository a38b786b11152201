/* The formats that a profile or a comparison can be saved in. */
#pragma once

#include "report/report.h"

struct diff;

struct format {
    /* For --format; and how a file's name ends, with its dot. */
    const char *name, *extension;
    const char *help;
    /* It is appended to during the run: use report/recording.h. format_save still works, and
     * writes what the profile holds. */
    bool streamed;
    bool (*write)(FILE *out, struct profile *profile, const struct report_options *options);
    /* NULL for a format that cannot hold a comparison. */
    bool (*write_diff)(FILE *out, const struct diff *diff, const struct report_options *options);
};

/* A new format is a file that defines its struct format, and a row here. An extension comes before
 * any shorter one that it ends in. */
#define FORMATS(FORMAT)                                                                            \
    FORMAT(speedscope_format)                                                                      \
    FORMAT(json_format)                                                                            \
    FORMAT(text_format)                                                                            \
    FORMAT(html_format)                                                                            \
    FORMAT(pytop_format)                                                                           \
    FORMAT(pprof_format)                                                                           \
    FORMAT(folded_format)

#define DECLARE_FORMAT(name) extern const struct format name;
FORMATS(DECLARE_FORMAT)

size_t format_count(void);
const struct format *format_at(size_t index);

/* By `name` if that is not NULL, else by the extension of `path`. NULL, with the choices in
 * `error`, when there is none. */
const struct format *format_find(const char *name, const char *path, struct error *error);

/* Whether `format` can hold a comparison. The message names `path` and the formats that can. */
bool format_check_diff(const struct format *format, const char *path, struct error *error);

/* These replace `path` as output_file_write does. */
bool format_save(const char *path, const struct format *format, struct profile *profile,
                 const struct report_options *options, struct error *error);
bool format_save_diff(const char *path, const struct format *format, const struct diff *diff,
                      const struct report_options *options, struct error *error);
