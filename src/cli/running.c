/* Watching a process that is already running: the one of -p, or one chosen from a list. */
#include <stdlib.h>

#include "base/number.h"
#include "cli/console.h"
#include "cli/modes.h"
#include "outside/process_list.h"
#include "outside/reader.h"
#include "outside/target.h"
#include "tui/picker.h"

#define PATIENCE_NS (5 * NS_PER_S)

static int print_processes(void)
{
    static const char *const examples[] = {PROCESS_LIST_EXAMPLES};
    struct process_list running = {0};
    process_list_refresh(&running);
    puts(running.processes.count ? PROCESS_LIST_HEADING : PROCESS_LIST_NONE);
    for (size_t i = 0; i < running.processes.count; i++)
        puts(running.processes.items[i].line);
    for (size_t i = 0; !running.processes.count && i < COUNT_OF(examples); i++)
        printf("  %s\n", examples[i]);
    if (running.processes.count)
        puts("Watch one with `pytop -p PID`, or start one with `pytop python app.py`.");
    process_list_free(&running);
    return console_finish();
}

static int watch_socket(struct job *job, const char *path, const char *way_back)
{
    return mode_watch(job, &(struct words){.items = &path, .count = 1}, way_back);
}

static int watch_from_outside(struct job *job, pid_t pid)
{
    struct reader reader;
    struct error error;
    struct reader_settings settings = {job_agent_settings(job), job->options->inject, PATIENCE_NS};
    /* Early enough for a short profile to say why it has no memory. */
    if (job->options->duration_s > 0)
        settings.patience_ns =
            number_min(PATIENCE_NS, (int64_t)(job->options->duration_s * NS_PER_S / 2));
    if (!reader_start(&reader, pid, settings, job->profile, &error))
        return status_of_code(console_fail(&error));
    char *way_back = alloc_format("pytop -p %d%s", pid, settings.injects ? " --inject" : "");
    job->can_inject = !settings.injects;
    int status = watch_socket(job, reader.socket, way_back);
    free(way_back);
    reader_stop(&reader);
    return status;
}

/* A new run, since figures from outside and from the agent would not add up. */
static int watch_again_with_agent(const struct job *first, pid_t pid)
{
    struct options options = *first->options;
    struct job job;
    struct error error;
    options.inject = true;
    int status = job_prepare(&job, &options, &error) ? status_of_code(console_fail(&error))
                                                     : watch_from_outside(&job, pid);
    job_free(&job);
    return status;
}

static bool choose(void *context, pid_t pid, struct error *error)
{
    struct target found;
    bool usable = target_find(&found, pid, error);
    if (usable)
        *(struct target *)context = found;
    return usable;
}

int mode_running(struct job *job)
{
    struct target target = {0};
    struct error error;
    pid_t pid = (pid_t)job->options->pid;
    if (!pid && job->options->headless)
        return status_of_code(print_processes());
    struct tui_options look = job_screen_options(job);
    if (!(pid ? choose(&target, pid, &error) : picker_run(&look, choose, &target, &error)))
        return status_of_code(console_fail(&error));
    if (!target.pid)
        return status_of_code(0);
    int status = target.socket ? watch_socket(job, target.socket, NULL)
                               : watch_from_outside(job, target.pid);
    free(target.socket);
    return job->wants_agent ? watch_again_with_agent(job, target.pid) : status;
}
