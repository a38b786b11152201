#include "dump/dump.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json_text.h"
#include "base/number.h"
#include "dump/codes.h"
#include "dump/hangs.h"
#include "dump/locks.h"
#include "dump/native.h"
#include "dump/tasks.h"
#include "dump/threads.h"
#include "dump/waits.h"
#include "os/file.h"
#include "remote/denial.h"

/* The profile hears of a thread a few times a second, so a shorter wait has no length. */
#define SHORTEST_TIMED_WAIT_NS NS_PER_S

struct writing {
    struct inspection *inspection;
    /* NULL unless it is being profiled. */
    const struct process *process;
    /* The addresses of that one's threads, by tid. */
    struct map watched;
    struct os_peers peers;
    struct native_reader native;
};

/* A forked child runs the code that its parent loaded. */
static int64_t find_load_time(pid_t pid)
{
    struct os_stat stat = {0}, elder;
    os_stat(pid, 0, &stat);
    while (stat.stack_start && os_stat(stat.parent, 0, &elder) &&
           elder.stack_start == stat.stack_start)
        stat = elder;
    return stat.start_ns + clock_read(CLOCK_REALTIME) - clock_now();
}

static json_t *empty_process(pid_t pid, const char *title)
{
    return json_pack("{si so s[] s[] s[]}", "pid", pid, "title", json_from_text(title), "threads",
                     "tasks", "deadlocks");
}

json_t *dump_out_of_reach(const struct process *process)
{
    char *title = profile_process_title(process);
    char *cause =
        alloc_format("process %" PRIu64 " cannot be read from here; run `sudo pytop -p PID "
                     "--dump` on %s",
                     process->pid, process->host);
    json_t *object = empty_process((pid_t)process->pid, title);
    json_object_set_new(object, "error", json_from_text(cause));
    free(cause);
    free(title);
    return object;
}

static json_t *identity_json(pid_t pid)
{
    struct buffer words = {0};
    os_list_words(os_live_thread(pid), &words);
    char *title = profile_command_text(buffer_span(&words));
    for (size_t size = strlen(title); size && title[size - 1] == ' ';)
        title[--size] = '\0';
    json_t *object = empty_process(pid, title);
    free(title);
    buffer_free(&words);
    return object;
}

static void close_inspection(struct inspection *inspection)
{
    threads_free(inspection);
    codes_free(inspection);
    remote_close(&inspection->remote);
    if (inspection->root != OS_OWN_ROOT)
        close(inspection->root);
    free(inspection);
}

/* NULL if it is not Python, or with `error` set if it cannot be read. */
static struct inspection *inspect(const struct dump_request *request, struct dump_subject subject,
                                  struct error *error)
{
    struct inspection *inspection = alloc_zeroed(1, sizeof *inspection);
    enum remote_verdict verdict = remote_open(&inspection->remote, subject.pid, error);
    inspection->request = request;
    inspection->subject = subject;
    inspection->tid = os_live_thread(subject.pid);
    inspection->root = os_root_open(inspection->tid);
    if (verdict == REMOTE_DENIED)
        denial_explain(subject.pid, error);
    else if (verdict != REMOTE_REFUSED)
        error->message[0] = '\0';
    if (verdict != REMOTE_READY) {
        close_inspection(inspection);
        return NULL;
    }
    inspection->loaded_ns = find_load_time(subject.pid);
    threads_read(inspection);
    locks_find(inspection);
    hangs_find_rings(inspection);
    return inspection;
}

static const struct thread *watched_thread(const struct writing *writing,
                                           const struct dump_thread *thread)
{
    bool is_inner = writing->process && writing->process->pid != (uint64_t)writing->peers.pid;
    return (const struct thread *)map_get(&writing->watched,
                                          (uint64_t)(is_inner ? thread->own_tid : thread->tid));
}

static void set_wait_time(json_t *object, const struct writing *writing,
                          const struct dump_thread *thread)
{
    const struct thread *watched = watched_thread(writing, thread);
    if (!watched || watched->state != thread->state || thread->state == THREAD_RUNNING ||
        thread->state == THREAD_RUNNABLE)
        return;
    int64_t waited_ns = profile_run(writing->inspection->request->profile).now_ns - watched->ran_ns;
    if (waited_ns < SHORTEST_TIMED_WAIT_NS)
        return;
    int64_t tenths = waited_ns / (NS_PER_S / 10);
    json_object_set_new(object, "waited_s", json_real((double)tenths / 10));
    if (writing->process->age_ns &&
        watched->ran_ns - writing->process->start_ns < SHORTEST_TIMED_WAIT_NS)
        json_object_set_new(object, "waited_before_watching", json_true());
}

static void set_if(json_t *object, const char *key, bool holds)
{
    if (holds)
        json_object_set_new(object, key, json_true());
}

static json_t *thread_json(struct writing *writing, const struct dump_thread *thread)
{
    static const char *const states[] = {
        [THREAD_RUNNING] = "running", [THREAD_WAIT_IO] = "io",   [THREAD_WAIT_SLEEP] = "sleep",
        [THREAD_WAIT_LOCK] = "lock",  [THREAD_WAIT_GIL] = "gil", [THREAD_RUNNABLE] = "runnable",
    };
    struct inspection *inspection = writing->inspection;
    char *waits_for = waits_describe(inspection, &writing->peers, thread);
    json_t *object =
        json_pack("{si so ss sb so}", "tid", thread->tid, "name", json_from_text(thread->name),
                  "state", states[thread->state], "holds_gil", thread->holds_gil, "waits_for",
                  json_from_text(waits_for));
    free(waits_for);
    set_wait_time(object, writing, thread);
    if (thread->link.kind)
        json_object_set_new(object, "lock", waits_link_json(inspection, thread));
    set_if(object, "blocked_by_deadlock", thread->blocked_by);
    set_if(object, "moved", thread->moved);
    if (thread->is_stuck_in_c)
        json_object_set_new(object, "stuck_in_c", codes_line_json(waits_own_line(thread)));
    json_t *frames = json_array();
    if (inspection->request->images && inspection->subject.has_agent)
        native_add_frames(&writing->native, inspection, thread, watched_thread(writing, thread),
                          frames);
    codes_add_frames(frames, &thread->stack);
    json_object_set_new(object, "frames", frames);
    return object;
}

/* Each in its order: a member waits for the next. */
static void add_rings(json_t *rings, const struct inspection *inspection)
{
    for (size_t ring = 1; ring <= inspection->rings; ring++) {
        const struct dump_thread *first = inspection->threads.items;
        while (first->ring != ring)
            first++;
        json_t *members = json_array();
        const struct dump_thread *member = first;
        do
            json_array_append_new(members, json_integer(member->tid));
        while ((member = member->link.owner) != first);
        json_array_append_new(rings, members);
    }
}

static bool has_greenlets(struct inspection *inspection)
{
    struct py_reader *reader = remote_begin(&inspection->remote);
    uintptr_t modules =
        py_word(reader, py_main_interpreter(reader), reader->runtime->at.interp_modules);
    return py_dict_get(reader, modules, "gevent.hub") ||
           py_dict_get(reader, modules, "eventlet.hubs.hub");
}

static void add_tasks_and_notes(json_t *object, struct inspection *inspection)
{
    json_t *tasks = dump_tasks(inspection), *notes = json_array();
    const struct {
        bool holds;
        const char *text;
    } all[] = {
        {os_process_is_stopped(inspection->subject.pid),
         "the process is stopped, by a signal or a debugger"},
        {inspection->lacks_calls, "this kernel does not show what threads wait for, so no deadlock "
                                  "can be found"},
        {!tasks, "asyncio's tasks changed while they were read, and are left out; try again"},
        {has_greenlets(inspection), "greenlets that wait are not listed; the Tasks view has them"},
    };
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i].holds)
            json_array_append_new(notes, json_string(all[i].text));
    if (tasks)
        json_object_set_new(object, "tasks", tasks);
    json_object_set_new(object, "notes", notes);
}

static void describe(json_t *object, struct inspection *inspection)
{
    const struct dump_request *request = inspection->request;
    struct writing writing = {
        .inspection = inspection,
        .process = inspection->subject.process
                       ? profile_process(request->profile, inspection->subject.process)
                       : NULL,
        .peers = {.pid = inspection->subject.pid,
                  .tid = inspection->tid,
                  .memory = inspection->remote.memory},
    };
    for (size_t i = 0; writing.process && i < writing.process->threads.count; i++) {
        const struct thread *thread = &writing.process->threads.items[i];
        map_set(&writing.watched, thread->tid, (intptr_t)thread);
    }
    json_object_set_new(object, "python", json_string(inspection->remote.version));
    for (size_t i = 0; i < inspection->threads.count; i++)
        json_array_append_new(json_object_get(object, "threads"),
                              thread_json(&writing, &inspection->threads.items[i]));
    add_rings(json_object_get(object, "deadlocks"), inspection);
    if (!request->only_hangs)
        add_tasks_and_notes(object, inspection);
    native_close(&writing.native);
    os_peers_free(&writing.peers);
    map_free(&writing.watched);
}

json_t *dump_processes(const struct dump_request *request)
{
    json_t *list = json_array();
    struct inspection **inspections = alloc_zeroed(request->count + 1, sizeof(void *));
    json_t **objects = alloc_zeroed(request->count + 1, sizeof(void *));
    size_t count = 0;
    for (size_t i = 0; i < request->count; i++) {
        struct error error;
        struct inspection *inspection = inspect(request, request->subjects[i], &error);
        if (!inspection && !error.message[0])
            continue;
        json_t *object = identity_json(request->subjects[i].pid);
        json_array_append_new(list, object);
        if (!inspection) {
            json_object_set_new(object, "error", json_from_text(error.message));
            continue;
        }
        inspections[count] = inspection;
        objects[count++] = object;
    }
    if (!request->skips_gil)
        hangs_watch(inspections, count);
    for (size_t i = 0; i < count; i++) {
        describe(objects[i], inspections[i]);
        close_inspection(inspections[i]);
    }
    free(objects);
    free(inspections);
    return list;
}
