/* A viewer's end of a running profile: its connections to one or more collectors, and the controls
 * of the program if one was launched on a pty. Nothing here blocks.
 *
 * The session takes SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1 and SIGUSR2: they are blocked while
 * it lasts, so a child of the viewer (an editor) must clear its signal mask. */
#pragma once

#include "base/error.h"
#include "base/span.h"

struct json_t;
struct profile;
struct program;
struct pusher;
struct recorder;
struct session;

enum session_state {
    /* No Python process has reported yet. */
    SESSION_WAITING,
    SESSION_RUNNING,
    /* The command and every profiled process have ended, or the time to watch is over. */
    SESSION_FINISHED,
    /* The collector went away first; session_problem says why. The program may well run on. */
    SESSION_LOST,
};

/* Readable whenever session_pump has work. The same for the whole session. */
int session_fd(const struct session *session);

/* Applies what has arrived to the session's profile, a bounded amount at a time.
 * True if the profile or the state changed. */
bool session_pump(struct session *session);

enum session_state session_state(const struct session *session);

/* One line for the user about a lost connection or a failed output, or NULL. */
const char *session_problem(const struct session *session);

/* For how long a collector has said nothing, once that shows it to be stopped or stuck; else 0. */
int64_t session_silence_ns(const struct session *session);

/* True when the screen should close without asking: a signal or --duration said so. */
bool session_should_leave(const struct session *session);

/* Whether this pytop launched the program. */
bool session_launched(const struct session *session);

/* Whether a program runs on a pty of pytop's, so that the three calls below reach it and quitting
 * should ask whether to stop it. Also true for a viewer that has come back after detaching. */
bool session_has_program(const struct session *session);

/* Bytes as a terminal would send them: "\r" for Enter, "\003" for Ctrl-C. */
void session_type(struct session *session, struct span bytes);
void session_resize(struct session *session, int rows, int columns);

/* Asks the program to end, as Ctrl-C would; SIGTERM and then SIGKILL follow if it does not. The
 * screen may close at once, and pytop then waits for the program's status.
 * Closing the screen without this call detaches, and pytop prints the command below. */
void session_stop_program(struct session *session);

/* As "pytop --attach /run/user/1000/pytop/71.sock". */
const char *session_attach_command(const struct session *session);

/* The rest is for the command line, and may block. */

struct session_setup {
    struct profile *profile;
    /* For the collector of a program that is launched; or NULL. */
    struct recorder *recorder;
    struct pusher *pusher;
    /* --duration; 0 for none. */
    int64_t duration_ns;
    /* Called a few times a second; false, with `error` set, makes that the session's problem. */
    bool (*tick)(void *context, struct error *error);
    /* Called once, when the duration of a launched program is over and the profile is complete. */
    bool (*expire)(void *context, struct error *error);
    void *context;
};

struct session *session_new(const struct session_setup *setup);
void session_free(struct session *session);

/* May be repeated, to merge several collectors' streams. SIGINT then ends the session even if it
 * was inherited as ignored. */
bool session_attach(struct session *session, const char *path, struct error *error);

/* `path` may be NULL for a private socket. Returns 0 or an exit code. */
int session_launch(struct session *session, const struct program *program, const char *path,
                   struct error *error);

/* Waits for work and pumps. */
void session_step(struct session *session);

const struct profile *session_profile(const struct session *session);

/* Adds the processes of each collector's dump to an array. False if one is too old or is silent. */
bool session_ask_for_dumps(struct session *session, bool locals, struct json_t *processes);

/* Brings the profile up to this moment, unless a collector is silent. */
void session_catch_up(struct session *session);

/* The same before leaving, with a notice of any silence. */
void session_sync(struct session *session);

/* If the run that this pytop launched is over: has its collector push the rest, and waits for that.
 */
void session_await_pushes(struct session *session);

/* Asks the collector to keep the profile for a later viewer, even if the program ends. */
void session_detach(struct session *session);

/* False until the launched program has ended, and when its status could not be learnt. */
bool session_wait_status(const struct session *session, int *wait_status);

/* The signal that made a viewer leave, or 0. */
int session_leaving_signal(const struct session *session);
