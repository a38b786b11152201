#include "cli/option_table.h"

#include <stdlib.h>

#include "base/environment.h"
#include "profile/query/columns.h"
#include "report/format.h"

#define FIELD(kind, member) .type = OPTION_##kind, .field = offsetof(struct options, member)
#define LIVE (MODE_LAUNCH | MODE_ATTACH | MODE_RUNNING)
#define WITH_AGENT (MODE_LAUNCH | MODE_INJECT | MODE_BLOCK)
#define FROM_FILES (MODE_OPEN | MODE_DIFF)
#define DUMPED (MODE_RUNNING | MODE_ATTACH | MODE_DUMP)
#define SECONDS .value = "SECONDS", .low = 0.001, .high = 1e9

#define HELP_COLUMN 30
#define HELP_WIDTH 80

/* clang-format off */
const struct option_spec option_table[] = {
    {.heading = "What to watch",
     .name = "--pid", .letter = 'p', .value = "PID", FIELD(WHOLE_NUMBER, pid), .low = 1,
     .high = INT32_MAX, .chooses = MODE_RUNNING,
     .help = "watch a running process and its children; memory only if it has the agent"},
    {.name = "--inject", FIELD(FLAG, inject), .fits = MODE_RUNNING,
     .help = "with -p: load the agent into them, for memory, copies and native stacks"},
    {.name = "--attach", .value = "SOCKET", FIELD(LIST, attach), .chooses = MODE_ATTACH,
     .help = "watch a program that is already profiled; repeat it to merge several"},
    {.name = "--dump", FIELD(FLAG, dump), .fits = DUMPED,
     .help = "with -p or --attach: print where every thread and task is now, and name deadlocks"},
    {.name = "--locals", FIELD(FLAG, locals), .fits = DUMPED,
     .help = "with --dump: add arguments and local values, which may be secrets"},
    {.name = "--open", .value = "FILE", FIELD(TEXT, open), .chooses = MODE_OPEN,
     .help = "show a recording, a folder of them or a JSON profile, or convert it with -o"},
    {.name = "--from", .value = "TIME", FIELD(TEXT, from), .fits = MODE_OPEN,
     .help = "with --open: only from then on; seconds from the start, 03:12 or 2026-12-31T03:12"},
    {.name = "--to", .value = "TIME", FIELD(TEXT, to), .fits = MODE_OPEN,
     .help = "with --open: only until then"},
    {.name = "--diff", .value = "OLD NEW", .chooses = MODE_DIFF,
     .help = "show what got slower or bigger, or save it with -o as text or JSON"},
    {.name = "--fail-above", .value = "PERCENT", FIELD(NUMBER, fail_above), .high = 1e9,
     .fits = MODE_DIFF,
     .help = "with --diff: exit with 1 if CPU time, GPU time, peak memory or peak RSS grew by more"},

    {.heading = "Running",
     .name = "--headless", FIELD(FLAG, headless),
     .help = "no screen, and a short report at exit; the program keeps stdin, stdout and stderr "
             "(implied when stdout is not a terminal)"},
    {.name = "--socket", .value = "PATH", FIELD(TEXT, socket), .fits = MODE_LAUNCH,
     .help = "where viewers can --attach"},
    {.name = "--duration", SECONDS, FIELD(NUMBER, duration_s), .fits = LIVE,
     .help = "stop watching after this long and write the outputs; the program runs on"},
    {.name = "--rate", .value = "HZ", FIELD(WHOLE_NUMBER, rate_hz), .low = 1, .high = RATE_MAX_HZ,
     .fits = WITH_AGENT | MODE_RUNNING, .help = "samples per second (100)"},
    {.name = "--cpu-only", FIELD(FLAG, cpu_only), .fits = WITH_AGENT,
     .help = "no memory, copy or GPU hooks"},
    {.name = "--no-gpu", FIELD(FLAG, no_gpu), .fits = WITH_AGENT,
     .help = "leave the GPU alone: no tracing and no meters"},
    {.name = "--no-signals", FIELD(FLAG, no_signals), .fits = WITH_AGENT,
     .help = "sample without sending the program signals; less exact, and no native stacks"},

    {.heading = "Output",
     .name = "--output", .letter = 'o', .value = "FILE", FIELD(LIST, outputs),
     .fits = LIVE | FROM_FILES | MODE_BLOCK | MODE_DUMP,
     .help = "write the profile, in the format of its extension; repeatable"},
    {.name = "--format", .value = "NAME", FIELD(TEXT, format),
     .fits = LIVE | FROM_FILES | MODE_DUMP,
     .help = "the format of the outputs, whatever their extensions"},
    {.name = "--profile-interval", SECONDS, FIELD(NUMBER, interval_s), .fits = LIVE,
     .help = "rewrite the outputs this often"},
    {.name = "--record-dir", .value = "DIR", FIELD(TEXT, record_dir), .fits = LIVE | MODE_SERVE,
     .help = "keep recordings there, named by their start and never overwritten"},
    {.name = "--keep", .value = "SIZE", FIELD(SIZE, keep_bytes), .fits = LIVE | MODE_SERVE,
     .help = "with --record-dir: remove the oldest beyond this size (1G)"},
    {.name = "--quiet", .letter = 'q', FIELD(FLAG, quiet),
     .help = "pytop itself prints nothing but errors"},

    {.heading = "Profile stores",
     .name = "--push-pyroscope", .value = "URL", FIELD(TEXT, push_pyroscope), .once = true,
     .fits = LIVE | MODE_SERVE, .help = "send each interval's profile to Pyroscope"},
    {.name = "--push-otlp", .value = "URL", FIELD(TEXT, push_otlp), .once = true,
     .fits = LIVE | MODE_SERVE, .help = "send it to an OpenTelemetry receiver, over HTTP"},
    {.name = "--service", .value = "NAME", FIELD(TEXT, service), .fits = LIVE | MODE_SERVE,
     .help = "the service's name there (that of the script)"},
    {.name = "--push-label", .value = "KEY=VALUE", FIELD(LIST, push_labels),
     .fits = LIVE | MODE_SERVE, .help = "a label on all that is pushed; repeatable"},
    {.name = "--push-interval", .value = "SECONDS", FIELD(NUMBER, push_interval_s), .low = 0.1,
     .high = 1e9, .fits = LIVE | MODE_SERVE, .help = "time between pushes (10)"},

    {.heading = "Which lines",
     .name = "--profile-all", FIELD(FLAG, profile_all),
     .help = "count libraries as your code too"},
    {.name = "--profile-only", .value = "TEXT", FIELD(LIST, only),
     .help = "your code is the files with this in their path; repeatable"},
    {.name = "--profile-exclude", .value = "TEXT", FIELD(LIST, exclude),
     .help = "files with this in their path are not your code; repeatable"},
    {.name = "--reduced-profile", FIELD(FLAG, reduced),
     .help = "only lines with activity"},
    {.name = "--cpu-percent-threshold", .value = "N", FIELD(NUMBER, threshold), .high = 100,
     .help = "the percentage that counts as activity (1)"},

    {.heading = "Screen",
     .name = "--delay", .letter = 'd', .value = "SECONDS", FIELD(NUMBER, delay_s), .low = 0.01,
     .high = 3600, .help = "time between refreshes (0.5)"},
    {.name = "--sort", .value = "COLUMN", FIELD(TEXT, sort), .help = "the first order (cpu)"},
    {.name = "--no-color", FIELD(FLAG, no_color), .help = "no colour, as with NO_COLOR"},
    {.name = "--ascii", FIELD(FLAG, ascii), .help = "only ASCII, as in a locale that is not UTF-8"},
    {.name = "--no-mouse", FIELD(FLAG, no_mouse), .help = "leave the mouse to the terminal"},

    {.heading = "Other",
     .name = "--agent-path", .chooses = MODE_AGENT_PATH,
     .help = "print the agent's path, for LD_PRELOAD"},
    {.name = SERVE_OPTION, .value = "SOCKET", FIELD(TEXT, serve), .chooses = MODE_SERVE,
     .help = "start a background collector, as a preloaded agent does when none listens"},
    {.name = "--block", .value = "SOCKET", FIELD(TEXT, block), .chooses = MODE_BLOCK,
     .help = "collect for a block of Python, as pytop.profile asks; not for use by hand"},
    {.name = "--generate", .value = "KIND", FIELD(TEXT, generate), .chooses = MODE_GENERATE,
     .help = "print the man page or a shell's completions: man, bash or zsh"},
    {.name = "--help", .letter = 'h', .chooses = MODE_HELP, .help = "print this help"},
    {.name = "--version", .letter = 'V', .chooses = MODE_VERSION, .help = "print the version"},
};
/* clang-format on */

const size_t option_count = COUNT_OF(option_table);

const char option_usage[] =
    "Usage: pytop [OPTION]... COMMAND [ARGUMENT]...\n"
    "       pytop [OPTION]... SCRIPT.py | -m MODULE | -c CODE [ARGUMENT]...\n"
    "       pytop [OPTION]... [-p PID] [--inject]\n"
    "       pytop [OPTION]... --attach SOCKET | --open FILE | --diff OLD NEW\n"
    "\n"
    "top for the lines of a Python program: CPU, waiting, memory and copies, live.\n"
    "Every Python process under COMMAND is profiled. Options end at the first word\n"
    "that is not one, or at --. With no command, pytop lists your Python processes.\n";

static const char closing[] =
    "\n"
    "Without the launcher:\n"
    "  LD_PRELOAD=$(pytop --agent-path) " ENV_SOCKET "=/tmp/app.sock python app.py\n"
    "\n"
    "pytop ends as the program did. Its own failures are 125, and 126 or 127 for a\n"
    "command that cannot be run or found.\n";

/* `column` is where the cursor stands. */
static void print_wrapped(FILE *out, int column, int indent, const char *text)
{
    while (*text) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length >= HELP_WIDTH) {
            (void)fputc('\n', out);
            column = 0;
        }
        column += fprintf(out, "%*s%.*s", column < indent ? indent - column : 1, "", length, text);
        text += length + (text[length] == ' ');
    }
    (void)fputc('\n', out);
}

static void print_option(FILE *out, const struct option_spec *spec)
{
    if (spec->heading)
        (void)fprintf(out, "\n%s:\n", spec->heading);
    int column = spec->letter ? fprintf(out, "  -%c, ", spec->letter) : fprintf(out, "  ");
    column +=
        fprintf(out, "%s%s%s", spec->name, spec->value ? " " : "", spec->value ? spec->value : "");
    print_wrapped(out, column, HELP_COLUMN, spec->help);
}

void options_print_help(FILE *out)
{
    (void)fputs(option_usage, out);
    for (size_t i = 0; i < option_count; i++)
        print_option(out, &option_table[i]);
    (void)fputs("\nFormats:\n", out);
    for (size_t i = 0; i < format_count(); i++) {
        const struct format *format = format_at(i);
        print_wrapped(out, fprintf(out, "  %s (%s)", format->name, format->extension), HELP_COLUMN,
                      format->help);
    }
    char *columns = column_names();
    (void)fputs("\nColumns:\n", out);
    print_wrapped(out, 0, 2, columns);
    free(columns);
    (void)fputs(closing, out);
}
