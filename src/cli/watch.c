/* The modes in which pytop is a viewer of a collector in another process. */
#include <sys/stat.h>
#include <unistd.h>

#include "capture/descriptors.h"
#include "capture/session.h"
#include "cli/console.h"
#include "cli/modes.h"
#include "tui/views/layouts.h"

#define SLOW_ENDING_NS NS_PER_S

static bool update_outputs(void *outputs, struct error *error)
{
    return outputs_update(outputs, error);
}

static bool finish_outputs(void *outputs, struct error *error)
{
    return outputs_finish(outputs, error);
}

static struct session *open_session(struct job *job)
{
    return session_new(
        &(struct session_setup){.profile = job->profile,
                                .recorder = job->recorder,
                                .pusher = job->pusher,
                                .duration_ns = (int64_t)(job->options->duration_s * NS_PER_S),
                                .tick = update_outputs,
                                .expire = finish_outputs,
                                .context = &job->outputs});
}

static void await_program(const struct job *job, struct session *session)
{
    int64_t speak_ns = job->options->quiet ? INT64_MAX : clock_now() + SLOW_ENDING_NS;
    while (session_has_program(session) &&
           (session_launched(session) || !session_leaving_signal(session))) {
        session_step(session);
        if (clock_now() >= speak_ns && session_has_program(session)) {
            console_say("waiting for the program to end");
            speak_ns = INT64_MAX;
        }
    }
}

/* Writes the outputs and says what went wrong. False if anything did. */
static bool conclude(struct job *job, struct session *session)
{
    struct error error;
    const char *problem = session_problem(session);
    bool written = outputs_finish(&job->outputs, &error);
    pusher_await(job->outputs.pusher);
    session_await_pushes(session);
    console_tell_errors(job->profile, &job->notices_told);
    if (problem)
        console_say("%s", problem);
    if (!written && (!problem || strcmp(problem, error.message) != 0))
        console_fail(&error);
    return written && session_state(session) != SESSION_LOST;
}

/* False if pytop failed at something. */
static bool show(struct job *job, struct session *session, const char *way_back)
{
    const struct options *options = job->options;
    struct tui_options look = job_screen_options(job);
    struct error error;
    enum tui_exit choice = tui_run(&run_layout, session, job->profile, &look, &error);
    if ((job->wants_agent = choice == TUI_INJECT))
        return conclude(job, session);
    if (choice == TUI_STOPPED || (choice == TUI_CLOSED && session_launched(session)))
        await_program(job, session);
    bool detaching = session_has_program(session);
    if (detaching)
        session_detach(session);
    session_sync(session);

    console_print_output(options, job->profile);
    if (!options->quiet && profile_run(job->profile).measured) {
        struct report_options style = console_style(options, job->profile, STDOUT_FILENO);
        report_brief(stdout, job->profile, &style);
        (void)fflush(stdout);
    }
    bool sound = conclude(job, session);
    if (choice == TUI_FAILED)
        console_fail(&error);
    enum session_state state = session_state(session);
    /* Even when quiet: without it there is no way back to the program's terminal. */
    if (state != SESSION_LOST && (detaching || (state == SESSION_RUNNING && !options->quiet)))
        console_say("the program runs on; come back with:  %s",
                    way_back ?: session_attach_command(session));
    return sound && choice != TUI_FAILED;
}

int mode_launch_on_screen(struct job *job)
{
    struct error error;
    struct session *session = open_session(job);
    int code = session_launch(session, &job->program, job->options->socket, &error);
    if (code) {
        console_fail(&error);
        session_free(session);
        return status_of_code(code);
    }
    if (!outputs_need_descriptors(&job->outputs))
        descriptors_release_pipes();
    bool sound = show(job, session, NULL);
    int wait_status = 0;
    bool ended = session_wait_status(session, &wait_status);
    if (ended && !profile_run(job->profile).processes && session_state(session) != SESSION_LOST)
        console_tell_no_python(&job->program, job->options->duration_s > 0);
    sound &= ended || session_has_program(session);
    session_free(session);
    return status_after(wait_status, !sound);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool watch_attach_all(struct session *session, const struct words *paths, struct error *error)
{
    for (size_t i = 0; i < paths->count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++)
            if (is_same_file(paths->items[earlier], paths->items[i]))
                return error_set(error, "socket %s is given twice; leave one out", paths->items[i]);
        if (!session_attach(session, paths->items[i], error))
            return false;
    }
    return true;
}

static bool follow(struct job *job, struct session *session)
{
    while (!session_should_leave(session) && session_state(session) != SESSION_FINISHED &&
           session_state(session) != SESSION_LOST) {
        session_step(session);
        /* One that pushes may run for months. */
        if (job->pusher)
            console_tell_errors(job->profile, &job->notices_told);
    }
    session_sync(session);
    bool sound = conclude(job, session);
    outputs_print_report(&job->outputs);
    return sound;
}

int mode_watch(struct job *job, const struct words *sockets, const char *way_back)
{
    struct error error;
    struct session *session = open_session(job);
    bool sound = watch_attach_all(session, sockets, &error);
    /* The collector's past is too coarse for a recorder or a store, which start from the present.
     */
    if (sound && (job->recorder || job->pusher)) {
        session_catch_up(session);
        /* A reader of pytop's own has no past. */
        if (!way_back)
            pusher_skip_past(job->pusher);
        job->outputs.pusher = job->pusher;
        job->outputs.recorder = job->recorder;
    }
    if (!sound)
        console_fail(&error);
    else
        sound = job->options->headless ? follow(job, session) : show(job, session, way_back);
    int number = session_leaving_signal(session);
    session_free(session);
    /* Ctrl-C is the ordinary way to stop watching. */
    return status_after(number == SIGINT ? 0 : W_EXITCODE(0, number), !sound);
}

int mode_attach(struct job *job)
{
    return mode_watch(job, &job->options->attach, NULL);
}
