#include "capture/session.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/background.h"
#include "capture/pusher.h"
#include "capture/upstreams.h"
#include "os/control.h"
#include "profile/model/collect.h"
#include "profile/query/columns.h"

#define GREETING_PATIENCE_NS (10 * NS_PER_S)
#define TICK_SLACK_NS (50 * NS_PER_MS)

static const int taken_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};

struct session {
    struct session_setup setup;
    int poller, timer, signals;
    sigset_t taken;
    int64_t ticked_ns, silence_ns;
    struct upstreams upstreams;
    struct error problem;
    /* 0 for none. */
    int64_t deadline_ns;
    bool expired, expiry_reported, silence_noted;
    int leaving_signal;
    /* The launcher's own line to the keeper, which works whatever becomes of the collector. */
    struct channel keeper;
    bool launched, ended, stopping;
    int wait_status, forwarded_signal;
};

struct session *session_new(const struct session_setup *setup)
{
    struct session *session = alloc_zeroed(1, sizeof *session);
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(taken_signals); i++) {
        struct sigaction action;
        /* As under nohup. */
        if (sigaction(taken_signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, taken_signals[i]);
    }
    *session = (struct session){
        .setup = *setup,
        .poller = epoll_create1(EPOLL_CLOEXEC),
        .ticked_ns = clock_now(),
        .signals = os_signals_take(-1, &signals),
        .taken = signals,
        .keeper = {.fd = -1, .poller = -1, .ended = true},
        .deadline_ns = setup->duration_ns ? clock_now() + setup->duration_ns : 0,
    };
    session->timer = channel_watch_ticks(session->poller);
    channel_watch(session->poller, session->signals);
    return session;
}

void session_free(struct session *session)
{
    upstreams_close(&session->upstreams);
    channel_close(&session->keeper);
    close(session->signals);
    close(session->timer);
    close(session->poller);
    free(session);
}

static struct upstream *connect_to(struct session *session, const char *path, struct error *error)
{
    return upstreams_add(&session->upstreams, path, session->setup.profile, session->poller, error);
}

/* A script starts what it puts in the background with SIGINT ignored, and still ends a profiler
 * with `kill -INT`. With no program to inherit that setting, there is nobody to keep it for. */
static void take_interrupts(struct session *session)
{
    sigaddset(&session->taken, SIGINT);
    os_signals_take(session->signals, &session->taken);
}

bool session_attach(struct session *session, const char *path, struct error *error)
{
    take_interrupts(session);
    struct upstream *upstream = connect_to(session, path, error);
    if (!upstream)
        return false;
    while (!upstream->has_state) {
        struct pollfd waits[] = {{.fd = upstream->channel.fd, .events = POLLIN},
                                 {.fd = session->signals, .events = POLLIN}};
        if (poll(waits, COUNT_OF(waits), GREETING_PATIENCE_NS / NS_PER_MS) == 0 || waits[1].revents)
            return error_set(
                error, "%s does not answer; it is not pytop's, or that pytop is stopped", path);
        if (!upstream_read(upstream, error))
            return false;
    }
    return true;
}

static void take_keeper_record(struct session *session, const struct record *record)
{
    struct profile *profile = session->setup.profile;
    if (record->type == RECORD_OUTPUT)
        profile_add_output(profile, record->output.bytes);
    if (record->type == RECORD_RUN && record->run.end_ns) {
        session->ended = true;
        session->wait_status = (int)record->run.wait_status;
    }
}

static void read_keeper(struct session *session)
{
    struct channel *keeper = &session->keeper;
    if (keeper->fd < 0)
        return;
    channel_flush(keeper);
    channel_fill(keeper);
    for (struct record record; channel_next(keeper, &record) == WIRE_OK;)
        take_keeper_record(session, &record);
    if (keeper->ended)
        channel_close(keeper);
}

int session_launch(struct session *session, const struct program *program, const char *path,
                   struct error *error)
{
    struct listener listener;
    if (socket_listen(&listener, path, error) != LISTEN_OK)
        return EXIT_PYTOP_FAILED;
    /* Connected first, so that the collector of a short program cannot end unseen. */
    if (!connect_to(session, listener.path, error)) {
        socket_remove(&listener);
        return EXIT_PYTOP_FAILED;
    }
    int code = background_launch(
        program,
        (struct collected){session->setup.profile, session->setup.recorder, session->setup.pusher},
        &listener, &session->keeper, error);
    if (code)
        return code;
    session->launched = true;
    session->keeper.poller = session->poller;
    channel_watch(session->poller, session->keeper.fd);
    read_keeper(session);
    return 0;
}

static void tell_keeper(struct session *session, struct record_control control)
{
    if (session->launched) {
        channel_control(&session->keeper, control);
        channel_flush(&session->keeper);
    } else if (session_has_program(session)) {
        upstream_control(&session->upstreams.items[0], control);
    }
}

static void take_signal(struct session *session, int number)
{
    bool has_own_program = session->launched && session_has_program(session);
    if (has_own_program && session->stopping && number == SIGINT) {
        session_stop_program(session);
    } else if (has_own_program) {
        tell_keeper(session, (struct record_control){.kind = CONTROL_SIGNAL, .value = number});
        session->forwarded_signal = number;
    }
    /* To a server SIGHUP may only mean "reload". */
    bool is_reload = number == SIGHUP && has_own_program && isatty(STDOUT_FILENO);
    if (number != SIGUSR1 && number != SIGUSR2 && !is_reload)
        session->leaving_signal = number;
}

static void note_silence(struct session *session)
{
    if (!session->silence_ns || session->silence_noted)
        return;
    session->silence_noted = true;
    char *text = alloc_format("the collector was stopped or stuck, so the last %s are missing",
                              cell_duration(session->silence_ns).text);
    profile_add_notice(session->setup.profile, 0, NOTICE_ERROR, span_of(text));
    free(text);
}

static void follow_duration(struct session *session)
{
    if (session->deadline_ns && !session->expired && clock_now() >= session->deadline_ns) {
        session->expired = true;
        if (session->launched) {
            upstreams_tell(&session->upstreams, CONTROL_STOP_WATCHING);
            upstreams_request_sync(&session->upstreams);
        }
    }
    if (session->expired && session->launched && !session->expiry_reported &&
        !upstreams_await_sync(&session->upstreams)) {
        session->expiry_reported = true;
        note_silence(session);
        session->setup.expire(session->setup.context, &session->problem);
    }
}

/* All that the screen shows of the session itself. */
static unsigned outward_state(const struct session *session)
{
    return (unsigned)(session->silence_ns / NS_PER_S) << 5 | session_state(session) << 3 |
           session_has_program(session) << 2 | session_should_leave(session) << 1 |
           (session_problem(session) != NULL);
}

/* A collector speaks at the same pace, so going with its news saves waking for the timer. */
static void tick_if_due(struct session *session)
{
    int64_t now_ns = clock_now();
    if (now_ns - session->ticked_ns < CHANNEL_TICK_NS - TICK_SLACK_NS)
        return;
    session->ticked_ns = now_ns;
    channel_defer_ticks(session->timer, CHANNEL_TICK_NS + TICK_SLACK_NS);
    session->setup.tick(session->setup.context, &session->problem);
}

bool session_pump(struct session *session)
{
    uint64_t revision = profile_revision(session->setup.profile);
    unsigned state = outward_state(session);
    for (size_t i = 0; i < session->upstreams.count; i++)
        upstream_read(&session->upstreams.items[i], &session->problem);
    bool has_processes = profile_run(session->setup.profile).live_processes > 0;
    session->silence_ns = upstreams_silence_ns(&session->upstreams, has_processes);
    read_keeper(session);
    for (int number; (number = os_signals_next(session->signals));)
        take_signal(session, number);
    tick_if_due(session);
    follow_duration(session);
    return revision != profile_revision(session->setup.profile) || state != outward_state(session);
}

void session_step(struct session *session)
{
    int64_t left_ms = (session->deadline_ns - clock_now()) / NS_PER_MS + 1;
    bool is_near = session->deadline_ns && !session->expired && left_ms < 1000;
    poll(&(struct pollfd){.fd = session->poller, .events = POLLIN}, 1,
         !is_near      ? -1
         : left_ms > 0 ? (int)left_ms
                       : 0);
    session_pump(session);
}

bool session_ask_for_dumps(struct session *session, bool locals, struct json_t *processes)
{
    upstreams_request_dumps(&session->upstreams, locals);
    while (upstreams_await_dumps(&session->upstreams) && !session_should_leave(session))
        session_step(session);
    return upstreams_take_dumps(&session->upstreams, processes);
}

const struct profile *session_profile(const struct session *session)
{
    return session->setup.profile;
}

void session_catch_up(struct session *session)
{
    upstreams_request_sync(&session->upstreams);
    while (upstreams_await_sync(&session->upstreams))
        session_step(session);
}

void session_sync(struct session *session)
{
    session_catch_up(session);
    note_silence(session);
    profile_close_audits(session->setup.profile);
}

void session_await_pushes(struct session *session)
{
    if (!session->launched || !session->setup.pusher || session_state(session) != SESSION_FINISHED)
        return;
    upstreams_tell(&session->upstreams, CONTROL_STOP_WATCHING);
    pusher_await_fork(session->setup.pusher);
    session_catch_up(session);
}

void session_detach(struct session *session)
{
    upstreams_tell(&session->upstreams, CONTROL_DETACH);
}

int session_fd(const struct session *session)
{
    return session->poller;
}

enum session_state session_state(const struct session *session)
{
    bool lost = false;
    for (size_t i = 0; i < session->upstreams.count; i++) {
        const struct upstream *upstream = &session->upstreams.items[i];
        if (upstream->state & STATE_FINISHED)
            continue;
        if (upstream_connected(upstream))
            return profile_run(session->setup.profile).processes ? SESSION_RUNNING
                                                                 : SESSION_WAITING;
        lost = true;
    }
    return lost ? SESSION_LOST : SESSION_FINISHED;
}

const char *session_problem(const struct session *session)
{
    return session->problem.message[0] ? session->problem.message : NULL;
}

int64_t session_silence_ns(const struct session *session)
{
    return session->silence_ns;
}

bool session_should_leave(const struct session *session)
{
    if (session->launched && session_has_program(session))
        return session->leaving_signal == SIGHUP;
    bool obeyed = session->ended && WIFSIGNALED(session->wait_status) &&
                  WTERMSIG(session->wait_status) == session->forwarded_signal;
    return session->leaving_signal || session->expired || obeyed;
}

bool session_launched(const struct session *session)
{
    return session->launched;
}

bool session_has_program(const struct session *session)
{
    if (session->launched)
        return !session->ended && session->keeper.fd >= 0;
    return session->upstreams.count == 1 && (session->upstreams.items[0].state & STATE_HAS_PROGRAM);
}

void session_type(struct session *session, struct span bytes)
{
    tell_keeper(session, (struct record_control){.kind = CONTROL_TYPE, .bytes = bytes});
}

void session_resize(struct session *session, int rows, int columns)
{
    tell_keeper(session,
                (struct record_control){.kind = CONTROL_RESIZE, .value = rows, .extra = columns});
}

void session_stop_program(struct session *session)
{
    session->stopping = true;
    tell_keeper(session, (struct record_control){.kind = CONTROL_END_PROGRAM});
}

const char *session_attach_command(const struct session *session)
{
    return session->upstreams.attach_command;
}

bool session_wait_status(const struct session *session, int *wait_status)
{
    *wait_status = session->wait_status;
    return session->ended;
}

int session_leaving_signal(const struct session *session)
{
    return session->leaving_signal;
}
