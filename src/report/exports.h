/* Whole stacks in the formats of other tools. */
#pragma once

#include "report/report.h"

/* CPU time in microseconds. */
bool exports_folded(FILE *out, struct profile *profile, const struct report_options *options);

/* These have CPU time and wall time, and allocated and live bytes and GPU time where measured. */
bool exports_speedscope(FILE *out, struct profile *profile, const struct report_options *options);
/* Writes to the descriptor of `out`, which must have one and nothing buffered. */
bool exports_pprof(FILE *out, struct profile *profile, const struct report_options *options);
