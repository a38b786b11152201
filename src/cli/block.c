/* The other half of pytop.profile. The block's process holds a socket to stdin, stdout and stderr.
 * It sends orders of one letter, and each answer ends in a NUL; an error ends the stream instead.
 */
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/collector.h"
#include "capture/daemon.h"
#include "capture/session.h"
#include "capture/start_request.h"
#include "cli/console.h"
#include "cli/modes.h"
#include "os/thread.h"

enum order {
    ORDER_NONE = 0,
    /* Only in a run that was going on already: the block starts now. */
    ORDER_BEGIN = 'b',
    ORDER_WRITE = 'w',
    ORDER_QUIT = 'q',
};

static void answer(const char *text)
{
    (void)fputs(text, stdout);
    (void)putchar('\0');
    (void)fflush(stdout);
}

/* Waits for an order, or for work on `fd`. A process that ends in its block gets its profile. */
static enum order await_order(int fd, pid_t pid)
{
    struct pollfd waits[] = {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = fd, .events = POLLIN}};
    char order = ORDER_NONE;
    poll(waits, COUNT_OF(waits), -1);
    /* Its forks may still hold the socket. */
    bool has_ended = waits[0].revents ? read(STDIN_FILENO, &order, 1) != 1 : !os_live_thread(pid);
    return has_ended ? ORDER_WRITE : (enum order)order;
}

static int conclude(struct job *job)
{
    struct error error;
    if (!outputs_finish(&job->outputs, &error))
        return console_fail(&error);
    console_tell_errors(job->profile, &(size_t){0});
    outputs_print_report(&job->outputs);
    answer("");
    return 0;
}

static int collect(struct job *job, pid_t pid)
{
    struct listener listener;
    struct error error;
    char *agent = preload_find_agent(&error);
    if (!agent || socket_listen(&listener, NULL, &error) != LISTEN_OK) {
        free(agent);
        return console_fail(&error);
    }
    char *request = start_request_new(listener.path, agent, job_agent_settings(job));
    struct collector *collector = collector_new(job->profile, &listener);
    answer(request);
    free(request);
    free(agent);
    enum order order;
    while (!(order = await_order(collector_fd(collector), pid))) {
        collector_pump(collector);
        outputs_update(&job->outputs, &error);
    }
    collector_drain(collector);
    collector_stop_watching(collector);
    collector_free(collector);
    return order == ORDER_WRITE ? conclude(job) : 0;
}

static bool descends_from(const struct profile *profile, const struct process *process, uint32_t id)
{
    while (process && process->id != id)
        process = profile_process(profile, process->parent);
    return process;
}

/* The block's process if the run has others than it and its children, such as other kernels. */
static uint32_t process_to_show(const struct profile *profile, pid_t pid)
{
    uint32_t id = 0;
    for (size_t i = 0; i < profile_process_count(profile); i++)
        if (profile_process_at(profile, i)->pid == (uint64_t)pid)
            id = profile_process_at(profile, i)->id;
    for (size_t i = 0; i < profile_process_count(profile); i++) {
        const struct process *other = profile_process_at(profile, i);
        bool is_gone = other->end_ns && other->end_ns <= profile_run(profile).mark_ns;
        if (!is_gone && !descends_from(profile, other, id))
            return id;
    }
    return 0;
}

static bool update_outputs(void *outputs, struct error *error)
{
    return outputs_update(outputs, error);
}

static int watch_part(struct job *job, pid_t pid)
{
    struct error error;
    struct session *session = session_new(&(struct session_setup){
        .profile = job->profile, .tick = update_outputs, .context = &job->outputs});
    bool is_attached = session_attach(session, job->options->block, &error);
    answer(is_attached ? "" : error.message);
    enum order order = is_attached ? ORDER_NONE : ORDER_QUIT;
    while (order == ORDER_NONE || order == ORDER_BEGIN) {
        if ((order = await_order(session_fd(session), pid)))
            session_sync(session);
        session_pump(session);
        if (order == ORDER_BEGIN) {
            profile_set_mark(job->profile);
            answer("");
        }
    }
    job->outputs.window = WINDOW_SINCE_MARK;
    job->outputs.process = process_to_show(job->profile, pid);
    if (session_problem(session))
        console_say("%s", session_problem(session));
    session_free(session);
    return order == ORDER_WRITE ? conclude(job) : 0;
}

int mode_block(struct job *job)
{
    struct error error;
    if (isfdtype(STDIN_FILENO, S_IFSOCK) != 1) {
        error_set(&error, "--block is for pytop.profile; in Python, `import pytop`");
        return status_of_code(console_fail(&error));
    }
    pid_t pid = getppid(), helper = daemon_fork(NULL);
    if (helper < 0) {
        error_set(&error, "cannot start a process: %m; check `ulimit -u`");
        return status_of_code(console_fail(&error));
    }
    if (helper)
        return status_of_code(0);
    return status_of_code(strcmp(job->options->block, "-") == 0 ? collect(job, pid)
                                                                : watch_part(job, pid));
}
