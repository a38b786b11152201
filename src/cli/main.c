#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/environment.h"
#include "capture/background.h"
#include "capture/descriptors.h"
#include "capture/imitate.h"
#include "cli/console.h"
#include "cli/generate.h"
#include "cli/modes.h"
#include "cli/push.h"
#include "cli/version.h"
#include "profile/model/collect.h"

static int print_agent_path(void)
{
    struct error error;
    char *path = preload_find_agent(&error);
    if (!path)
        return console_fail(&error);
    puts(path);
    free(path);
    return console_finish();
}

static int generate(const char *kind)
{
    struct error error;
    return generate_print(stdout, kind, &error) ? console_finish() : console_fail(&error);
}

/* A program must start whatever its variables say, so a mistake in them costs only the recorder. */
static struct recorder *recorder_of_environment(struct profile *profile)
{
    struct options options = {.record_dir = getenv(ENV_RECORD_DIR)};
    const char *keep = getenv(ENV_KEEP);
    struct error error;
    if (!options.record_dir || !*options.record_dir)
        return NULL;
    struct recorder *recorder =
        !keep || !*keep || options_parse_size(ENV_KEEP, keep, &options.keep_bytes, &error)
            ? job_new_recorder(&options, profile, &error)
            : NULL;
    if (!recorder) {
        console_say("not recording: %s", error.message);
        profile_add_notice(profile, 0, NOTICE_ERROR, span_of(error.message));
    }
    return recorder;
}

/* False only for a mistake in options, for the same reason. */
static bool start_pusher(const struct options *options, struct collected *collected,
                         struct error *error)
{
    collected->pusher = push_start(options, collected->profile, error);
    if (collected->pusher || !error->message[0])
        return true;
    if (options->push_pyroscope || options->push_otlp)
        return false;
    char *text = alloc_format("not pushing: %s", error->message);
    console_say("%s", text);
    profile_add_notice(collected->profile, 0, NOTICE_ERROR, span_of(text));
    free(text);
    return true;
}

static int serve(const struct options *options)
{
    struct listener listener;
    struct error error;
    enum listen_result result = socket_listen(&listener, options->serve, &error);
    if (result != LISTEN_OK)
        return result == LISTEN_TAKEN ? 0 : console_fail(&error);
    struct profile *profile = job_new_profile(options);
    struct recorder *recorder = options->record_dir ? job_new_recorder(options, profile, &error)
                                                    : recorder_of_environment(profile);
    struct collected collected = {.profile = profile, .recorder = recorder};
    bool is_ready = (recorder || !options->record_dir) && start_pusher(options, &collected, &error);
    bool started = is_ready && background_collect(collected, &listener, &error);
    if (!is_ready)
        socket_remove(&listener);
    pusher_free(collected.pusher);
    recorder_free(recorder);
    profile_free(profile);
    return started ? 0 : console_fail(&error);
}

static int run_job(const struct options *options)
{
    struct job job;
    struct error error;
    int status = status_of_code(job_prepare(&job, options, &error));
    /* A file size limit then fails a write like a full disk. The program gets the former mask. */
    sigset_t limit;
    sigemptyset(&limit);
    sigaddset(&limit, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &limit, NULL);
    if (status)
        console_fail(&error);
    else if (options->dump)
        status = mode_dump(&job);
    else if (options->mode == MODE_ATTACH)
        status = mode_attach(&job);
    else if (options->mode == MODE_RUNNING)
        status = mode_running(&job);
    else if (options->mode == MODE_BLOCK)
        status = mode_block(&job);
    else if (options->mode == MODE_OPEN)
        status = mode_open(&job);
    else if (options->mode == MODE_DIFF)
        status = mode_diff(&job);
    else
        status = options->headless ? mode_launch_headless(&job) : mode_launch_on_screen(&job);
    job_free(&job);
    return status;
}

static int run(const struct options *options)
{
    switch (options->mode) {
    case MODE_HELP:
        options_print_help(stdout);
        return status_of_code(console_finish());
    case MODE_VERSION:
        puts("pytop " PYTOP_VERSION);
        return status_of_code(console_finish());
    case MODE_AGENT_PATH:
        return status_of_code(print_agent_path());
    case MODE_GENERATE:
        return status_of_code(generate(options->generate));
    case MODE_SERVE:
        return status_of_code(serve(options));
    default:
        return run_job(options);
    }
}

static bool has_screen(const struct options *options)
{
    bool converts = options->mode & (MODE_OPEN | MODE_DIFF) && options->outputs.count;
    return !options->headless && !options->dump && options->mode != MODE_BLOCK &&
           isatty(STDOUT_FILENO) && !converts && options->fail_above < 0;
}

int main(int count, char **arguments)
{
    descriptors_reserve_standard();
    clock_bypass_fakes();
    /* Numbers keep their point in every locale. */
    (void)setlocale(LC_CTYPE, "");
    struct options options;
    struct error error;
    bool valid = options_parse(&options, arguments + (count > 0), &error);
    options.headless = !has_screen(&options);
    int status = valid ? run(&options) : status_of_code(console_fail(&error));
    options_free(&options);
    imitate_end(status);
}
