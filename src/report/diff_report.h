/* A comparison of two profiles, written out; docs/sharing.md describes both forms. */
#pragma once

#include "profile/query/diff.h"
#include "report/report.h"

/* The largest changes. */
bool diff_report_text(FILE *out, const struct diff *diff, const struct report_options *options);

/* Every label, function and line. */
bool diff_report_json(FILE *out, const struct diff *diff, const struct report_options *options);
