/* One page that needs no network: the figures as JSON, and the script and style that show them. */
#pragma once

#include "report/report.h"

bool html_write(FILE *out, struct profile *profile, const struct report_options *options);
