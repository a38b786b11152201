/* --dump, for -p and for --attach. */
#include "dump/dump.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json_text.h"
#include "capture/family.h"
#include "capture/session_dump.h"
#include "cli/console.h"
#include "cli/modes.h"
#include "outside/target.h"
#include "report/dump_rows.h"
#include "report/output_file.h"

struct written_dump {
    json_t *processes;
    int64_t time_ns;
    bool is_json;
    struct report_options style;
};

static bool do_nothing(void *context, struct error *error)
{
    (void)context, (void)error;
    return true;
}

/* NULL on failure. */
static json_t *dump_by_sockets(struct job *job, const struct words *sockets, struct error *error)
{
    struct session *session = session_new(
        &(struct session_setup){.profile = job->profile, .tick = do_nothing, .expire = do_nothing});
    json_t *processes = watch_attach_all(session, sockets, error)
                            ? session_dump(session, job->options->locals)
                            : NULL;
    session_free(session);
    return processes;
}

static json_t *find_dumped(const json_t *processes, pid_t pid)
{
    for (size_t i = 0; i < json_array_size(processes); i++) {
        json_t *process = json_array_get(processes, i);
        if (json_integer_at(process, "pid") == pid && !json_object_get(process, "error"))
            return process;
    }
    return NULL;
}

/* The tree is read from here, but for the processes that their collector can say more of. A
 * collector in the same container knows them by their inner pids. */
static json_t *dump_tree(struct job *job, const struct target *target)
{
    struct error ignored;
    const char *socket = target->socket;
    json_t *by_collector =
        socket ? dump_by_sockets(job, &(struct words){.items = &socket, .count = 1}, &ignored)
               : NULL;
    struct family family;
    family_open(&family, target->pid);
    family_scan(&family);
    struct dump_subject *subjects = alloc_zeroed(family.members.count + 1, sizeof *subjects);
    json_t *known = json_array();
    size_t count = 0;
    for (size_t i = 0; i < family.members.count; i++) {
        pid_t pid = family.members.items[i].pid;
        json_t *process = by_collector && target_has_agent(pid)
                              ? find_dumped(by_collector, os_inner_id(pid, pid))
                              : NULL;
        if (process)
            json_array_append(known, process);
        else
            subjects[count++] = (struct dump_subject){.pid = pid};
    }
    json_t *own =
        dump_processes(&(struct dump_request){subjects, count, .locals = job->options->locals});
    for (size_t i = json_array_size(own); i--;) {
        const json_t *process = json_array_get(own, i);
        if (json_object_get(process, "error") &&
            !target_seems_python((pid_t)json_integer_at(process, "pid")))
            json_array_remove(own, i);
    }
    bool has_root = json_integer_at(json_array_get(own, 0), "pid") == target->pid;
    json_t *processes = has_root ? own : known, *rest = has_root ? known : own;
    json_array_extend(processes, rest);
    json_decref(rest);
    json_decref(by_collector);
    free(subjects);
    family_close(&family);
    return processes;
}

static json_t *take_dump(struct job *job, struct error *error)
{
    if (job->options->mode == MODE_ATTACH)
        return dump_by_sockets(job, &job->options->attach, error);
    struct target target;
    if (!target_find(&target, (pid_t)job->options->pid, error))
        return NULL;
    json_t *processes = dump_tree(job, &target);
    free(target.socket);
    return processes;
}

static bool check_any_was_read(const json_t *processes, struct error *error)
{
    for (size_t i = 0; i < json_array_size(processes); i++)
        if (!json_object_get(json_array_get(processes, i), "error"))
            return true;
    const char *cause = json_text_at(json_array_get(processes, 0), "error");
    return error_set(error, "%s", *cause ? cause : "no Python process is being profiled there now");
}

static bool write_dump(FILE *out, const void *context)
{
    const struct written_dump *dump = context;
    return dump->is_json ? dump_write_json(out, dump->processes, dump->time_ns)
                         : dump_write_text(out, dump->processes, dump->time_ns, &dump->style);
}

static bool choose_format(const struct options *options, const char *path, bool *is_json,
                          struct error *error)
{
    const struct format *format = options->format || strcmp(path, "-") != 0
                                      ? format_find(options->format, path, error)
                                      : &text_format;
    *is_json = format == &json_format;
    return *is_json || format == &text_format ||
           error_set(error, "a dump is text or JSON; give --format text or --format json");
}

static bool write_all(struct job *job, json_t *processes, struct error *error)
{
    const struct options *options = job->options;
    struct written_dump dump = {.processes = processes, .time_ns = clock_read(CLOCK_REALTIME)};
    /* Values may be secrets. */
    if (options->locals)
        umask(S_IRWXG | S_IRWXO);
    for (size_t i = 0; i < options->outputs.count || !i; i++) {
        const char *path = options->outputs.count ? options->outputs.items[i] : "-";
        bool is_stdout = strcmp(path, "-") == 0;
        dump.style = console_style(options, job->profile, is_stdout ? STDOUT_FILENO : -1);
        if (!choose_format(options, path, &dump.is_json, error))
            return false;
        if (is_stdout)
            write_dump(stdout, &dump);
        else if (!output_file_write(path, write_dump, &dump, error))
            return false;
    }
    return true;
}

int mode_dump(struct job *job)
{
    struct error error;
    json_t *processes = take_dump(job, &error);
    bool done =
        processes && check_any_was_read(processes, &error) && write_all(job, processes, &error);
    json_decref(processes);
    return status_of_code(done ? console_finish() : console_fail(&error));
}
