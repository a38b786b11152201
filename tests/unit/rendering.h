/* Reports as text in memory. */
#pragma once

#include "report/format.h"

/* Release with free(). `options` and `size` may be NULL. */
char *render(struct profile *profile, const char *format, const struct report_options *options,
             size_t *size);

/* The JSON from its "totals" on. What comes before includes notices. Release with free(). */
char *render_figures(struct profile *profile, enum scope scope);
