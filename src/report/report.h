/* What every report is given, and the reports in text. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "profile/query/columns.h"

struct report_options {
    struct query query;
    /* --reduced-profile. */
    bool reduced;
    /* For text. A `width` of 0 is that of a file. */
    bool color, ascii;
    int width;
    /* The notices of errors are printed beside it. */
    bool omits_errors;
};

/* The whole run, plain. */
static inline struct report_options report_defaults(const struct profile *profile)
{
    return (struct report_options){.query = query_default(profile)};
}

/* At most 100 lines, what matters most first: what --headless prints. */
bool report_short(FILE *out, struct profile *profile, const struct report_options *options);

/* The whole text report, with annotated source. */
bool report_text(FILE *out, struct profile *profile, const struct report_options *options);

/* A few lines for the scrollback: the totals, the top lines and any leaks. */
bool report_brief(FILE *out, struct profile *profile, const struct report_options *options);
