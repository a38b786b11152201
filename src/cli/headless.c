/* With no screen, pytop is the program's parent and its collector in one. */
#include <poll.h>
#include <unistd.h>

#include "capture/collector.h"
#include "capture/daemon.h"
#include "capture/descriptors.h"
#include "capture/relay.h"
#include "cli/console.h"
#include "cli/modes.h"

#define UPDATE_NS (200 * NS_PER_MS)

struct headless {
    struct job *job;
    struct collector *collector;
    struct relay relay;
    struct record_run run;
    int64_t updated_ns;
    struct error last_said;
    bool concluded, failed;
};

static void say_once(struct headless *headless, const struct error *error)
{
    if (strcmp(error->message, headless->last_said.message) != 0)
        console_fail(error);
    headless->last_said = *error;
}

static void conclude(struct headless *headless)
{
    struct job *job = headless->job;
    struct error error;
    if (headless->concluded)
        return;
    headless->concluded = true;
    headless->failed = !outputs_finish(&job->outputs, &error);
    console_tell_errors(job->profile, &job->notices_told);
    outputs_print_report(&job->outputs);
    if (headless->failed)
        say_once(headless, &error);
}

/* Returns how long poll may wait. */
static int keep_up(struct headless *headless)
{
    struct job *job = headless->job;
    struct error error;
    int64_t now_ns = clock_now();
    if (now_ns - headless->updated_ns >= UPDATE_NS) {
        headless->updated_ns = now_ns;
        console_tell_errors(job->profile, &job->notices_told);
        if (!outputs_update(&job->outputs, &error))
            say_once(headless, &error);
    }
    if (job->options->duration_s == 0 || headless->concluded)
        return -1;
    double left_s = job->options->duration_s - (double)(now_ns - headless->run.start_ns) / NS_PER_S;
    if (left_s > 0)
        return left_s < 1 ? (int)(left_s * 1000) + 1 : -1;
    collector_drain(headless->collector);
    collector_stop_watching(headless->collector);
    conclude(headless);
    return -1;
}

static void await_program(struct headless *headless)
{
    struct pollfd waits[] = {{.fd = collector_fd(headless->collector), .events = POLLIN},
                             {.fd = headless->relay.fd, .events = POLLIN}};
    int status = 0;
    do {
        poll(waits, COUNT_OF(waits), keep_up(headless));
        if (waits[0].revents)
            collector_pump(headless->collector);
    } while (!waits[1].revents || !relay_step(&headless->relay, (pid_t)headless->run.pid, &status));
    headless->run.end_ns = clock_now();
    headless->run.wait_status = status;
    collector_drain(headless->collector);
    collector_set_run(headless->collector, &headless->run);
}

static bool leaves_daemon(const struct headless *headless)
{
    const struct job *job = headless->job;
    return (job->options->socket || job->recorder || job->pusher) && !headless->concluded &&
           collector_expects_agents(headless->collector);
}

static bool move_to_background(struct headless *headless)
{
    pid_t pid = daemon_fork(COLLECTOR_TITLE);
    if (pid == 0) {
        descriptors_release_inherited(-1);
        pusher_resume(headless->job->pusher);
        collector_serve(headless->collector);
    }
    return pid > 0;
}

static int start(struct headless *headless, struct error *error)
{
    struct job *job = headless->job;
    struct listener listener;
    pid_t pid = 0;
    if (socket_listen(&listener, job->options->socket, error) != LISTEN_OK)
        return EXIT_PYTOP_FAILED;
    headless->run.start_ns = clock_now();
    int code = program_start(&job->program, listener.path, -1, &pid, error);
    if (code) {
        socket_remove(&listener);
        return code;
    }
    relay_start_witness(&headless->relay);
    if (!outputs_need_descriptors(&job->outputs))
        descriptors_release_inherited(STDERR_FILENO);
    headless->run.pid = pid;
    headless->run.command = buffer_span(&job->program.words);
    headless->collector = collector_new(job->profile, &listener);
    collector_set_recorder(headless->collector, job->recorder);
    collector_set_pusher(headless->collector, job->pusher);
    collector_set_run(headless->collector, &headless->run);
    return 0;
}

int mode_launch_headless(struct job *job)
{
    struct headless headless = {.job = job};
    struct error error;
    bool unprofiled = job->program.verdict == PRELOAD_BREAKS;
    if (unprofiled)
        console_say("running without the agent: %s", job->program.verdict_reason.message);
    relay_open(&headless.relay);
    int code = start(&headless, &error);
    if (!code)
        await_program(&headless);
    relay_close(&headless.relay);
    if (code) {
        console_fail(&error);
        return status_of_code(code);
    }

    bool cut_short = headless.concluded, daemon = leaves_daemon(&headless);
    /* First, so that a failure is among the errors that are told. */
    pusher_finish(job->pusher);
    if (!daemon)
        recorder_finish(job->recorder);
    conclude(&headless);
    /* After the outputs, which must not wait for a store. Also before a daemon, which may be only
     * a helper of the program's that is about to end, and a container with it. */
    pusher_await(job->pusher);
    console_tell_errors(job->profile, &job->notices_told);
    if (!profile_run(job->profile).processes && !unprofiled && !daemon)
        console_tell_no_python(&job->program, cut_short);
    if (!daemon || !move_to_background(&headless))
        collector_free(headless.collector);
    else if (!job->options->quiet && !job->options->socket && !job->recorder)
        console_say("the command left processes running; their profiles go on being pushed");
    else if (!job->options->quiet && !job->options->socket)
        console_say("the command left processes running; they go on being recorded in %s",
                    job->options->record_dir);
    else if (!job->options->quiet)
        console_say("the command left processes running; watch them with pytop --attach %s",
                    job->options->socket);
    return status_after((int)headless.run.wait_status, headless.failed);
}
