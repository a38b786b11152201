/* What pytop prints when there is no screen. */
#pragma once

#include "capture/program.h"
#include "cli/options.h"
#include "report/report.h"

/* One line on stderr, made safe for a terminal. */
void console_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says it, and returns EXIT_PYTOP_FAILED. */
int console_fail(const struct error *error);

/* Flushes stdout. Returns 0 or an exit code. */
int console_finish(void);

/* Report options for a file; or, if `fd` is not -1, to suit what it leads to. */
struct report_options console_style(const struct options *options, const struct profile *profile,
                                    int fd);

/* Says the errors among the notices from `*told` on, and moves that past them. */
void console_tell_errors(const struct profile *profile, size_t *told);

/* Explains why a launched command gave no Python process. */
void console_tell_no_python(const struct program *program, bool cut_short);

/* The last lines that the program wrote to its pty. */
void console_print_output(const struct options *options, const struct profile *profile);

/* The text report on stderr, unless it is unwanted or there is nothing in it. */
void console_print_report(const struct options *options, struct profile *profile,
                          struct report_options style);
