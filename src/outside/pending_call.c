#include "outside/pending_call.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "os/lists.h"
#include "os/memory.h"
#include "remote/exports.h"

/* _PY_CALLS_TO_DO_BIT, from 3.13. */
#define CALLS_TO_DO (1 << 2)
/* A thread that has lived this long is unlikely to end between a look at its state and a write. */
#define SETTLED_NS (500 * NS_PER_MS)
#define MAX_NUDGED 64
#define SCRIPT_START "try:"

struct entry {
    uintptr_t function, argument;
    /* From 3.13. */
    uintptr_t flags;
};

struct queue {
    int32_t size, first, next, count;
    struct entry head;
};

static bool put(const struct pending_call *call, uintptr_t address, const void *bytes, size_t size)
{
    return pwrite(call->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

static bool put_int(const struct pending_call *call, int32_t offset, int32_t value)
{
    return put(call, call->interpreter + offset, &value, sizeof value);
}

static uintptr_t entry_at(const struct pending_call *call, int32_t index)
{
    const struct py_offsets *at = &call->remote.runtime.at;
    return call->interpreter + at->queue_calls + (uintptr_t)index * at->queue_entry_size;
}

/* False unless it makes sense. */
static bool read_queue(struct pending_call *call, struct queue *queue)
{
    struct py_reader *reader = remote_begin(&call->remote);
    const struct py_offsets *at = &reader->runtime->at;
    uintptr_t interpreter = call->interpreter, lock = py_word(reader, interpreter, at->queue_lock);
    *queue = (struct queue){.size = (at->queue_first - at->queue_calls) / at->queue_entry_size,
                            .first = py_int(reader, interpreter, at->queue_first),
                            .next = py_int(reader, interpreter, at->queue_next),
                            .count = py_int(reader, interpreter, at->queue_count)};
    bool has_marks = at->queue_limit != PY_ABSENT
                         ? py_int(reader, interpreter, at->queue_limit) == queue->size
                         : lock % sizeof lock == 0 && reader->read(reader, lock, &lock, 1) &&
                               (uint32_t)py_int(reader, interpreter, at->interp_breaker) <= 1;
    return has_marks && py_main_interpreter(reader) == interpreter &&
           py_int(reader, interpreter, at->interp_recursion_limit) > 0 &&
           (uint32_t)queue->first < (uint32_t)queue->size &&
           (uint32_t)queue->next < (uint32_t)queue->size &&
           (uint32_t)queue->count <= (uint32_t)queue->size &&
           reader->read(reader, entry_at(call, queue->first), &queue->head, at->queue_entry_size);
}

static bool holds_own(const struct pending_call *call, const struct queue *queue)
{
    return queue->first != queue->next && queue->head.argument == call->script;
}

static bool set_function(const struct pending_call *call, const struct queue *queue,
                         uintptr_t function)
{
    return put(call, entry_at(call, queue->first), &function, sizeof function);
}

/* The rest of the last page of a library's variables belongs to nobody. 0 if it is too small. */
static uintptr_t room_after(struct py_reader *reader, struct py_extent data)
{
    static const char unused[MAX_SCRIPT_SIZE];
    char found[MAX_SCRIPT_SIZE];
    uintptr_t end = data.address + data.size, page = getpagesize();
    uintptr_t room = (end + page - 1) / page * page - sizeof found;
    bool is_free = data.size && room >= end && reader->read(reader, room, found, sizeof found) &&
                   (memcmp(found, unused, sizeof found) == 0 ||
                    memcmp(found + 1, &SCRIPT_START[1], strlen(SCRIPT_START) - 1) == 0);
    return is_free ? room : 0;
}

/* In a library that is never unloaded. The loader does use the room after its own variables. */
static void find_places(struct pending_call *call)
{
    struct py_reader *reader = remote_begin(&call->remote);
    struct os_modules modules;
    os_list_modules(os_live_thread(call->pid), &modules);
    uintptr_t elsewhere = 0;
    for (size_t i = 0; i < modules.count; i++) {
        struct exports exports;
        const char *path = modules.items[i].path;
        if (!exports_open(&exports, reader, modules.items[i].start))
            continue;
        bool is_python = exports.bias == call->remote.bias;
        bool is_libc = exports_find(&exports, reader, "gnu_get_libc_version").address;
        if (is_libc)
            call->nothing = exports_find(&exports, reader, "atoi").address;
        if (is_python)
            call->function = exports_find(&exports, reader, "PyRun_SimpleString").address;
        if (!call->script && (is_python || is_libc || strstr(path, "/libm.")))
            call->script = room_after(reader, exports.data);
        else if (!elsewhere && strstr(path, ".cpython-3"))
            elsewhere = room_after(reader, exports.data);
    }
    call->script = call->script ?: elsewhere;
    os_modules_free(&modules);
}

bool pending_call_open(struct pending_call *call, pid_t pid, struct error *refusal)
{
    /* First, so that after an exec nothing that was read of the old program is written to the new.
     */
    call->memory = os_memory_open_for_writing(os_live_thread(pid));
    call->remote.memory = -1;
    if (call->memory < 0)
        return error_set(refusal, "its memory cannot be written: %m");
    call->pid = pid;
    call->inner_pid = os_inner_id(pid, 0);
    error_set(refusal, "it has ended, or no longer runs Python");
    if (remote_open(&call->remote, pid, refusal) != REMOTE_READY)
        return false;
    find_places(call);
    struct py_reader *reader = remote_begin(&call->remote);
    const struct py_offsets *at = &reader->runtime->at;
    call->interpreter = py_main_interpreter(reader);
    if (!call->nothing)
        return error_set(refusal, "the agent needs glibc, and it uses another C library, as musl");
    if (at->interp_debuggable != PY_ABSENT &&
        py_int(reader, call->interpreter, at->interp_debuggable) != 1)
        return error_set(refusal, "it has remote debugging turned off");
    if (!call->function || !read_queue(call, &(struct queue){0}))
        return error_set(refusal, "Python %s fails the self-check for --inject",
                         call->remote.version);
    return call->script || error_set(refusal, "it has no spare memory for pytop's script");
}

/* The interpreter heeds an entry only after the last of these writes. */
static bool push(const struct pending_call *call, const struct queue *queue)
{
    const struct py_offsets *at = &call->remote.runtime.at;
    struct entry entry = {call->function, call->script, 0};
    return put(call, entry_at(call, queue->next), &entry, at->queue_entry_size) &&
           put_int(call, at->queue_next, (queue->next + 1) % queue->size) &&
           put_int(call, at->queue_count, 1);
}

static bool is_empty(const struct pending_call *call, const struct queue *queue)
{
    /* Before 3.13 the count is only a hint. */
    return queue->first == queue->next &&
           (!queue->count || call->remote.runtime.at.queue_limit == PY_ABSENT);
}

bool pending_call_send(struct pending_call *call, const char *script, struct error *refusal)
{
    struct py_reader *reader = remote_begin(&call->remote);
    struct queue queue;
    char first = 0;
    size_t size = strlen(script);
    if (size >= MAX_SCRIPT_SIZE)
        return error_set(refusal, "the path of the agent that it has loaded is too long");
    call->last_thread = py_word(reader, py_next_thread(reader, &(struct py_thread_cursor){0}),
                                reader->runtime->at.thread_id);
    reader->read(reader, call->script, &first, 1);
    /* One that an earlier pytop has withdrawn can serve again. */
    if (!read_queue(call, &queue) ||
        !(is_empty(call, &queue) || (holds_own(call, &queue) && !first)))
        return error_set(refusal, "its interpreter has other calls pending; try again");
    call->sent_ns = clock_now();
    /* Until its first byte is there, the script is empty. */
    bool is_written = put(call, call->script, "", 1) &&
                      put(call, call->script + 1, script + 1, size) &&
                      put(call, call->script, script, 1) && read_queue(call, &queue);
    return (is_written &&
            (holds_own(call, &queue) ? set_function(call, &queue, call->function)
                                     : !is_empty(call, &queue) || push(call, &queue))) ||
           error_set(refusal, "its memory cannot be written: %m");
}

/* A thread looks at the queue whenever it takes the GIL, so this is for one that never lets go; and
 * for any where there is no GIL to take. */
static bool needs_nudge(struct pending_call *call, uintptr_t state)
{
    return call->remote.runtime.layout->free_threaded || remote_holds_gil(&call->remote, state);
}

static void nudge_thread(struct pending_call *call, uintptr_t state, bool is_main)
{
    struct py_reader *reader = remote_begin(&call->remote);
    const struct py_offsets *at = &reader->runtime->at;
    if (!needs_nudge(call, state))
        return;
    if (at->thread_breaker == PY_ABSENT) {
        if (is_main || reader->runtime->layout->minor >= 12)
            put_int(call, at->interp_breaker, 1);
        return;
    }
    bool is_settled = clock_now() > call->sent_ns + SETTLED_NS &&
                      py_word(reader, state, at->thread_id) <= call->last_thread &&
                      py_word(reader, state, at->thread_interp) == call->interpreter;
    /* To write another request back after it has been met could hang the thread. */
    if ((is_main || is_settled) && !(uint8_t)py_word(reader, state, at->thread_breaker))
        put(call, state + at->thread_breaker, &(uint8_t){CALLS_TO_DO}, 1);
}

bool pending_call_nudge(struct pending_call *call)
{
    struct queue queue;
    if (!read_queue(call, &queue) || !holds_own(call, &queue))
        return false;
    struct py_reader *reader = &call->remote.cache.reader;
    struct py_thread_cursor cursor = {0};
    /* The last are the oldest. */
    uintptr_t states[MAX_NUDGED];
    size_t count = 0;
    for (uintptr_t state; (state = py_next_thread(reader, &cursor));)
        if (cursor.interpreter == call->interpreter && needs_nudge(call, state))
            states[count++ % MAX_NUDGED] = state;
    for (size_t i = 0; i < count && i < MAX_NUDGED; i++)
        nudge_thread(call, states[i],
                     remote_thread_id(&call->remote, states[i]) == call->inner_pid);
    return true;
}

void pending_call_close(struct pending_call *call)
{
    struct queue queue;
    if (call->sent_ns)
        put(call, call->script, "", 1);
    /* The entry cannot be taken out without the queue's lock. Even an empty script would make
     * Python forget, as it exits, that it was interrupted. */
    if (call->sent_ns && read_queue(call, &queue) && holds_own(call, &queue))
        set_function(call, &queue, call->nothing);
    if (call->memory >= 0)
        close(call->memory);
    remote_close(&call->remote);
}
