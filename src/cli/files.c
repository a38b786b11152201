/* The modes that read finished profiles. */
#include <sys/stat.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/modes.h"
#include "report/diff_report.h"
#include "report/load.h"
#include "report/recording_folder.h"
#include "report/replay.h"
#include "tui/views/layouts.h"

#define EXIT_REGRESSION 1
/* A few seconds of reading. */
#define SLOW_FOLDER_BYTES (16 << 20)

static void tell_notices(const struct job *job)
{
    for (size_t i = 0; !job->options->quiet && i < profile_notice_count(job->profile); i++)
        console_say("%s", profile_notice_at(job->profile, i)->text);
}

static bool check_spares_source(const struct options *options, struct error *error)
{
    struct stat source, output;
    for (size_t i = 0; (options->from || options->to) && i < options->outputs.count; i++)
        if (stat(options->open, &source) == 0 && stat(options->outputs.items[i], &output) == 0 &&
            source.st_dev == output.st_dev && source.st_ino == output.st_ino)
            return error_set(error, "the part would replace all of %s; give -o another name",
                             options->open);
    return true;
}

static void tell_of_wait(const struct options *options)
{
    struct folder_files files = {0};
    int64_t bytes = 0;
    if (!options->quiet && !options->from && !options->to && isatty(STDERR_FILENO))
        recording_folder_list(options->open, &files);
    for (size_t i = 0; i < files.count; i++)
        bytes += files.items[i].bytes;
    if (bytes > SLOW_FOLDER_BYTES)
        console_say("reading %d MB of recordings; --from and --to open a part sooner",
                    (int)(bytes >> 20));
    recording_folder_free(&files);
}

static int open_file(struct job *job)
{
    const struct options *options = job->options;
    struct error error;
    tell_of_wait(options);
    if (!check_spares_source(options, &error) ||
        !load_part(job->profile, options->open, options->from, options->to, &error))
        return console_fail(&error);
    if (options->outputs.count) {
        tell_notices(job);
        return outputs_finish(&job->outputs, &error) ? 0 : console_fail(&error);
    }
    if (options->headless) {
        struct report_options style = console_style(options, job->profile, STDOUT_FILENO);
        report_text(stdout, job->profile, &style);
        return console_finish();
    }
    struct tui_options look = job_screen_options(job);
    look.replay = replay_open(options->open, &error);
    enum tui_exit exit = tui_run(&run_layout, NULL, job->profile, &look, &error);
    replay_free(look.replay);
    return exit == TUI_FAILED ? console_fail(&error) : 0;
}

int mode_open(struct job *job)
{
    return status_of_code(open_file(job));
}

static void tell_warnings(const struct options *options, const struct diff *diff)
{
    const struct profile *const sides[] = {diff->before, diff->after};
    for (size_t side = 0; !options->quiet && side < COUNT_OF(sides); side++) {
        for (size_t i = 0; i < profile_notice_count(sides[side]); i++) {
            const struct notice *notice = profile_notice_at(sides[side], i);
            if (notice->kind != NOTICE_INFO)
                console_say("%s: %s", options->diff_files.items[side], notice->text);
        }
    }
}

static int show_diff(struct job *job, const struct diff *diff)
{
    const struct options *options = job->options;
    struct error error;
    if (options->headless && !options->outputs.count) {
        struct report_options style = console_style(options, job->profile, STDOUT_FILENO);
        if (!options->quiet || options->fail_above < 0)
            diff_report_text(stdout, diff, &style);
        return console_finish();
    }
    struct tui_options look = job_screen_options(job);
    bool shown = options->headless ? outputs_finish_diff(&job->outputs, diff, &error)
                                   : tui_run_diff(&diff_layout, diff, &look, &error);
    tell_warnings(options, diff);
    return shown ? 0 : console_fail(&error);
}

static int compare(struct job *job, const struct diff *diff)
{
    const struct options *options = job->options;
    int code = show_diff(job, diff);
    enum diff_measure which;
    if (code || options->fail_above < 0 || !diff_exceeds(diff, options->fail_above, &which))
        return code;
    struct diff_text text = diff_describe(which, &diff->totals[which]);
    console_say("%s grew from %s to %s (%s), more than --fail-above %g allows",
                diff_measure_title(which), text.before, text.after, text.percent,
                options->fail_above);
    return EXIT_REGRESSION;
}

int mode_diff(struct job *job)
{
    const char *const *paths = job->options->diff_files.items;
    struct profile *before = job_new_profile(job->options);
    struct error error;
    int code;
    if (load_profile(before, paths[0], &error) && load_profile(job->profile, paths[1], &error)) {
        struct diff diff = {0};
        diff_make(&diff, before, job->profile);
        code = compare(job, &diff);
        diff_free(&diff);
    } else {
        code = console_fail(&error);
    }
    profile_free(before);
    return status_of_code(code);
}
