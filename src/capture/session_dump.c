#include "capture/session_dump.h"

#include <stdlib.h>
#include <sys/utsname.h>

#include "base/json_text.h"
#include "dump/dump.h"
#include "os/process.h"
#include "symbols/image.h"

/* A socket can lead into a container or to another machine, where the same pid is another's. */
static bool is_here(const struct process *process)
{
    struct utsname system = {0};
    char executable[PATH_MAX];
    uname(&system);
    return strcmp(process->host, system.nodename) == 0 && os_process_runs((pid_t)process->pid) &&
           (!os_place_name((pid_t)process->pid, OS_EXECUTABLE, executable) ||
            strcmp(executable, process->executable) == 0);
}

/* Its place in the list, or the list's size. */
static size_t find(const json_t *processes, uint64_t pid)
{
    size_t at = 0;
    while (at < json_array_size(processes) &&
           (uint64_t)json_integer_at(json_array_get(processes, at), "pid") != pid)
        at++;
    return at;
}

static void read_the_rest(json_t *processes, const struct profile *profile, bool all_answered,
                          bool locals)
{
    struct dump_subject *subjects =
        alloc_zeroed(profile_process_count(profile) + 1, sizeof *subjects);
    size_t count = 0;
    for (size_t i = 0; i < profile_process_count(profile); i++) {
        const struct process *process = profile_process_at(profile, i);
        size_t at = find(processes, process->pid);
        const json_t *known = json_array_get(processes, at);
        if (process->end_ns || (known ? !json_object_get(known, "error") : all_answered))
            continue;
        if (is_here(process)) {
            json_array_remove(processes, at);
            subjects[count++] = (struct dump_subject){(pid_t)process->pid, process->id, true};
        } else if (!known) {
            json_array_append_new(processes, dump_out_of_reach(process));
        }
    }
    struct images *images = images_new();
    json_t *own =
        dump_processes(&(struct dump_request){subjects, count, profile, images, .locals = locals});
    json_array_extend(processes, own);
    json_decref(own);
    images_free(images);
    free(subjects);
}

json_t *session_dump(struct session *session, bool locals)
{
    json_t *processes = json_array();
    bool all_answered = session_ask_for_dumps(session, locals, processes), is_whole = all_answered;
    for (size_t i = 0; i < json_array_size(processes); i++)
        is_whole &= !json_object_get(json_array_get(processes, i), "error");
    if (!is_whole) {
        session_catch_up(session);
        read_the_rest(processes, session_profile(session), all_answered, locals);
    }
    return processes;
}
