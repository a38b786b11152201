#include "cli/manual.h"

#include <string.h>

#include "base/environment.h"
#include "cli/option_table.h"
#include "cli/version.h"
#include "profile/query/columns.h"
#include "report/format.h"

struct entry {
    const char *term, *text;
};

static const struct entry environment[] = {
    {ENV_SOCKET, "where a preloaded agent reports, and viewers can --attach; without it the agent "
                 "does nothing"},
    {ENV_RATE, "for a preloaded agent, as --rate"},
    {ENV_CPU_ONLY "=1", "for a preloaded agent, as --cpu-only"},
    {ENV_NO_GPU "=1", "for a preloaded agent, as --no-gpu"},
    {ENV_EXPECT_GPU "=1", "trace CUDA although no NVIDIA driver is seen as Python starts"},
    {ENV_NO_SIGNALS "=1", "for a preloaded agent, as --no-signals"},
    {ENV_RECORD_DIR, "for the collector that a preloaded agent starts, as --record-dir"},
    {ENV_KEEP, "with that, as --keep"},
    {ENV_PUSH_PYROSCOPE ", " ENV_PUSH_OTLP ", " ENV_PUSH_INTERVAL,
     "for the same collector, as --push-pyroscope, --push-otlp and --push-interval"},
    {ENV_PUSH_LABELS, "for the same collector, as --push-label: KEY=VALUE,KEY=VALUE"},
    {ENV_SERVICE ", OTEL_SERVICE_NAME", "as --service"},
    {"OTEL_RESOURCE_ATTRIBUTES", "further labels for all that is pushed"},
    {ENV_PUSH_AUTH_FILE ", " ENV_PUSH_AUTH,
     "a file that holds the value of the Authorization header for pushes; or the value itself"},
    {ENV_PUSH_PYROSCOPE_HEADERS ", OTEL_EXPORTER_OTLP_HEADERS",
     "further headers for each kind of store: NAME=VALUE,NAME=VALUE"},
    {"SSL_CERT_FILE, SSL_CERT_DIR", "the certificates that verify a store, if not the system's"},
    {"NO_COLOR", "as --no-color"},
    {"TMPDIR", "the parent of pytop's private directory, which holds its sockets"},
    {"VISUAL, EDITOR", "the editor that the screen opens a line in"},
};

static const struct entry statuses[] = {
    {"that of COMMAND", "pytop launched it and saw it end, with a code or by a signal"},
    {"0", "after detaching, or when there was nothing to launch"},
    {"1", "--fail-above was exceeded"},
    {"125", "pytop itself failed"},
    {"126, 127", "COMMAND cannot be run, or was not found"},
};

static const struct entry examples[] = {
    {"pytop python server.py", "launch and watch; ? lists the keys"},
    {"pytop gunicorn -w 4 app:app", "one profile of all the workers"},
    {"pytop -p 1234", "look into a process that was started without pytop"},
    {"pytop --headless -o run.pytop python job.py", "record a run, for --open or --diff"},
    {"LD_PRELOAD=$(pytop --agent-path) " ENV_SOCKET "=/tmp/app.sock python app.py",
     "profile without the launcher; watch with pytop --attach /tmp/app.sock"},
};

static const struct entry files[] = {
    {"PREFIX/lib/pytop/libpytop.so", "the agent, which PREFIX/bin/pytop loads into the program"},
    {"PREFIX/lib/pytop/pytop-push", "the helper that sends profiles to stores"},
};

/* As roff that shows exactly these characters, so that they can be copied into a shell. */
static void print_span(FILE *out, const char *text, size_t size)
{
    static const char *const escapes[256] = {['-'] = "\\-",   ['\\'] = "\\e",  ['\''] = "\\(aq",
                                             ['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha"};
    for (size_t i = 0; i < size; i++) {
        const char *escape = escapes[(unsigned char)text[i]];
        if (text[i] == '.' && (i == 0 || text[i - 1] == '\n'))
            (void)fputs("\\&", out);
        (void)(escape ? fputs(escape, out) : fputc(text[i], out));
    }
}

static void print_between(FILE *out, const char *before, const char *text, const char *after)
{
    (void)fputs(before, out);
    print_span(out, text, strlen(text));
    (void)fputs(after, out);
}

static void print_entry(FILE *out, const char *term, const char *text)
{
    print_between(out, ".TP\n\\fB", term, "\\fR\n");
    print_between(out, "", text, "\n");
}

static void print_section(FILE *out, const char *title, const struct entry *entries, size_t count)
{
    (void)fprintf(out, ".SH %s\n", title);
    for (size_t i = 0; i < count; i++)
        print_entry(out, entries[i].term, entries[i].text);
}

/* The usage is the forms of the command, a blank line and a description. */
static void print_usage(FILE *out)
{
    (void)fputs(".SH SYNOPSIS\n.nf\n", out);
    const char *line = option_usage;
    for (; *line != '\n'; line = strchr(line, '\n') + 1) {
        const char *form = strstr(line, "pytop") + strlen("pytop");
        (void)fputs("\\fBpytop\\fR", out);
        print_span(out, form, strcspn(form, "\n") + 1);
    }
    print_between(out, ".fi\n.SH DESCRIPTION", line, "");
}

static void print_option(FILE *out, const struct option_spec *spec)
{
    if (spec->heading)
        print_between(out, ".SS ", spec->heading, "\n");
    (void)fputs(".TP\n", out);
    if (spec->letter)
        (void)fprintf(out, "\\fB\\-%c\\fR, ", spec->letter);
    print_between(out, "\\fB", spec->name, "\\fR");
    if (spec->value)
        print_between(out, " \\fI", spec->value, "\\fR");
    print_between(out, "\n", spec->help, "\n");
}

static void print_choices(FILE *out)
{
    (void)fputs(".SH FORMATS\n", out);
    for (size_t i = 0; i < format_count(); i++) {
        print_between(out, ".TP\n\\fB", format_at(i)->name, "\\fR");
        print_between(out, " (", format_at(i)->extension, ")\n");
        print_between(out, "", format_at(i)->help, "\n");
    }
    (void)fputs(".SH COLUMNS\n", out);
    for (enum column_id id = 0; id < COLUMN_COUNT; id++)
        if (column_get(id)->name)
            print_entry(out, column_get(id)->name, column_get(id)->help);
}

void manual_print(FILE *out)
{
    (void)fputs(".TH PYTOP 1 \"\" \"pytop " PYTOP_VERSION "\" \"User Commands\"\n"
                ".nh\n.ad l\n"
                ".SH NAME\n"
                "pytop \\- top for the lines of a Python program\n",
                out);
    print_usage(out);
    (void)fputs(".SH OPTIONS\n", out);
    for (size_t i = 0; i < option_count; i++)
        print_option(out, &option_table[i]);
    print_choices(out);
    print_section(out, "EXIT STATUS", statuses, COUNT_OF(statuses));
    print_section(out, "ENVIRONMENT", environment, COUNT_OF(environment));
    print_section(out, "FILES", files, COUNT_OF(files));
    print_section(out, "EXAMPLES", examples, COUNT_OF(examples));
    (void)fputs(".SH SEE ALSO\n.BR python3 (1),\n.BR top (1),\n.BR ld.so (8)\n", out);
}
