#include "cli/job.h"

#include <stdlib.h>

#include "cli/push.h"

/* NULL for none. */
static char *join(const struct words *words)
{
    char *joined = NULL;
    for (size_t i = 0; i < words->count; i++) {
        char *longer = alloc_format("%s%s%s", i ? joined : "", i ? "," : "", words->items[i]);
        free(joined);
        joined = longer;
    }
    return joined;
}

struct profile *job_new_profile(const struct options *options)
{
    char *only = join(&options->only), *exclude = join(&options->exclude);
    struct profile *profile = profile_new(
        &(struct profile_options){.all = options->profile_all, .only = only, .exclude = exclude});
    free(only);
    free(exclude);
    return profile;
}

struct recorder *job_new_recorder(const struct options *options, struct profile *profile,
                                  struct error *error)
{
    int64_t keep_bytes = (int64_t)options->keep_bytes ?: RECORDER_DEFAULT_KEEP_BYTES;
    error->message[0] = '\0';
    return options->record_dir ? recorder_new(options->record_dir, keep_bytes, profile, error)
                               : NULL;
}

int job_prepare(struct job *job, const struct options *options, struct error *error)
{
    *job = (struct job){.options = options, .profile = job_new_profile(options)};
    if (options->dump)
        return 0;
    if (!outputs_check(&job->outputs, options, job->profile, error) ||
        (!options->headless && !tui_check_terminal(error)))
        return EXIT_PYTOP_FAILED;
    job->pusher = push_start(options, job->profile, error);
    if (!job->pusher && error->message[0])
        return EXIT_PYTOP_FAILED;
    job->recorder = job_new_recorder(options, job->profile, error);
    if (error->message[0])
        return EXIT_PYTOP_FAILED;
    if (options->mode != MODE_LAUNCH)
        return 0;
    return program_prepare(&job->program, options->command, job_agent_settings(job), error);
}

struct agent_settings job_agent_settings(const struct job *job)
{
    const struct options *options = job->options;
    return (struct agent_settings){(int)options->rate_hz, options->cpu_only, options->no_signals,
                                   options->no_gpu};
}

void job_free(struct job *job)
{
    program_free(&job->program);
    outputs_free(&job->outputs);
    pusher_free(job->pusher);
    recorder_free(job->recorder);
    profile_free(job->profile);
}

struct tui_options job_screen_options(struct job *job)
{
    const struct options *options = job->options;
    return (struct tui_options){.delay_s = options->delay_s,
                                .sort = options->sort,
                                .reduced = options->reduced,
                                .threshold = options->threshold,
                                .colour = !options->no_color,
                                .ascii = options->ascii,
                                .mouse = !options->no_mouse,
                                .can_inject = job->can_inject};
}
