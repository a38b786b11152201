#include "cli/console.h"

#include <langinfo.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/terminal_text.h"
#include "base/text.h"
#include "cli/push.h"

#define RECENT_OUTPUT_LINES 200

void console_say(const char *format, ...)
{
    char line[2 * sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    char *clean = text_clean(span_of(line));
    (void)fprintf(stderr, "pytop: %s\n", clean);
    free(clean);
}

int console_fail(const struct error *error)
{
    console_say("%s", error->message);
    return EXIT_PYTOP_FAILED;
}

int console_finish(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    console_say("cannot write to stdout: %m");
    return EXIT_PYTOP_FAILED;
}

static bool wants_color(const struct options *options, int fd)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return !options->no_color && !(refusal && *refusal) && isatty(fd) && terminal &&
           strcmp(terminal, "dumb") != 0;
}

struct report_options console_style(const struct options *options, const struct profile *profile,
                                    int fd)
{
    struct report_options style = report_defaults(profile);
    style.query.threshold_percent = options->threshold;
    if (options->from || options->to || profile_run(profile).began_earlier) {
        style.query.window = WINDOW_RANGE;
        style.query.from_ns = profile_run(profile).baseline_ns;
        style.query.to_ns = profile_run(profile).now_ns;
    }
    style.reduced = options->reduced;
    style.ascii = options->ascii || strcmp(nl_langinfo(CODESET), "UTF-8") != 0;
    struct winsize size;
    if (fd >= 0) {
        /* So that a store's refusal is shown once. */
        style.omits_errors = push_is_wanted(options);
        style.color = wants_color(options, fd);
        style.width = ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
    }
    return style;
}

void console_tell_errors(const struct profile *profile, size_t *told)
{
    for (; *told < profile_notice_count(profile); ++*told) {
        const struct notice *notice = profile_notice_at(profile, *told);
        if (notice->kind == NOTICE_ERROR)
            console_say("%s", notice->text);
    }
}

void console_tell_no_python(const struct program *program, bool cut_short)
{
    if (program->verdict == PRELOAD_WORKS && cut_short)
        console_say("no Python started within --duration; give it longer");
    else if (program->verdict == PRELOAD_WORKS)
        console_say("%s never started a Python that pytop could see; that must run as this user "
                    "and keep LD_PRELOAD and "
                    "PYTOP_SOCKET, which sudo and docker drop",
                    program->command.words[0]);
    else
        console_say("no Python was profiled: %s", program->verdict_reason.message);
}

void console_print_output(const struct options *options, const struct profile *profile)
{
    struct terminal_text text = {0};
    struct buffer printed = {0};
    terminal_text_feed(&text, profile_output(profile, NULL));
    terminal_text_print(&text, RECENT_OUTPUT_LINES, wants_color(options, STDOUT_FILENO), &printed);
    (void)fwrite(buffer_span(&printed).data, 1, buffer_span(&printed).size, stdout);
    (void)fflush(stdout);
    buffer_free(&printed);
    terminal_text_free(&text);
}

void console_print_report(const struct options *options, struct profile *profile,
                          struct report_options style)
{
    if (options->quiet || !profile_run(profile).measured)
        return;
    /* In one write: stderr has no buffer, and the program may be writing there too. */
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        return;
    /* --reduced-profile asks for annotated source. */
    (options->reduced ? report_text : report_short)(memory, profile, &style);
    if (fclose(memory) == 0)
        (void)fwrite(text, 1, size, stderr);
    free(text);
}
