#include "dump/waits.h"

#include <stdlib.h>

#include "base/json_text.h"
#include "dump/codes.h"
#include "dump/locks.h"
#include "dump/values.h"
#include "dump/with_blocks.h"
#include "profile/model/scope.h"

/* How many of the innermost frames can say what a lock stands for. */
#define TELLING_FRAMES 4
#define MAX_VALUES 64

static const struct {
    const char *file, *function, *words;
} purposes[] = {
    {"/concurrent/futures/thread.py", "_worker", "work, as an idle pool worker"},
    {"/multiprocessing/pool.py", "worker", "work, as an idle pool worker"},
    {"/concurrent/futures/_base.py", "result", "a future's result"},
    {"/concurrent/futures/_base.py", "wait", "futures"},
    {"/concurrent/futures/_base.py", "as_completed", "futures"},
    {"/queue.py", "get", "an item from a Queue"},
    {"/queue.py", "put", "room in a Queue"},
    {"/queue.py", "join", "a Queue to be worked off"},
    {THREADING_FILE, "_shutdown", "the other threads to end, so that Python can exit"},
    {"/multiprocessing/queues.py", "get", "an item from a multiprocessing Queue"},
    {"/multiprocessing/synchronize.py", "__enter__", "a multiprocessing lock"},
};

struct code_line waits_own_line(const struct dump_thread *thread)
{
    const struct dump_stack *stack = &thread->stack;
    for (size_t i = 0; i < stack->count; i++) {
        const struct known_code *code = stack->items[i].code;
        if (code && strncmp(code->file, "<frozen ", strlen("<frozen ")) != 0 &&
            !scope_is_installed(code->file))
            return codes_line(code, stack->items[i].instruction);
    }
    return stack->count ? codes_line(stack->items->code, stack->items->instruction)
                        : (struct code_line){0};
}

/* These keep their locks in C. A value may be left from an earlier call, so the code must also name
 * the method that waits. */
static const char *describe_callee(struct py_reader *reader, const struct dump_frame *leaf)
{
    static const struct {
        const char *type, *method, *words;
    } callees[] = {
        {"_queue.SimpleQueue", "get", "an item from a SimpleQueue"},
        {"_multiprocessing.SemLock", "acquire", "a multiprocessing lock"},
    };
    struct py_extent values = py_frame_values(reader, leaf->address, leaf->code->address);
    for (size_t at = 0; at < values.size && at < MAX_VALUES * sizeof at; at += sizeof at) {
        uintptr_t value = py_untag(py_word(reader, values.address + at, 0));
        struct type_name type = values_type_name(reader, with_blocks_self(reader, value) ?: value);
        for (size_t i = 0; i < COUNT_OF(callees); i++)
            if (strcmp(type.text, callees[i].type) == 0 &&
                py_tuple_find(reader, leaf->code->header.names, callees[i].method) >= 0)
                return callees[i].words;
    }
    return NULL;
}

static char *describe_purpose(struct py_reader *reader, const struct dump_thread *thread)
{
    const struct dump_frame *frames = thread->stack.items;
    const struct dump_frame *primitive = NULL;
    for (size_t depth = 0; depth < thread->stack.count && depth < TELLING_FRAMES; depth++) {
        const struct known_code *code = frames[depth].code;
        if (!scope_is_installed(code->file))
            break;
        for (size_t i = 0; i < COUNT_OF(purposes); i++)
            if (codes_is(code, purposes[i].file, purposes[i].function))
                return alloc_format("%s", purposes[i].words);
        if (codes_is(code, THREADING_FILE, "wait") || codes_is(code, THREADING_FILE, "acquire"))
            primitive = &frames[depth];
    }
    if (!primitive)
        return alloc_format("%s", (thread->stack.count ? describe_callee(reader, frames) : NULL)
                                      ?: "a lock in native code");
    struct type_name type = values_type_name(reader, locks_self(reader, primitive));
    return alloc_format("%s %s", strchr("AEIOU", type.text[0]) ? "an" : "a", type.text);
}

static char *name_lock(struct py_reader *reader, const struct link *link)
{
    if (link->kind != LINK_IMPORT || !link->object)
        return alloc_format(link->kind == LINK_LOCK    ? "a Lock"
                            : link->kind == LINK_RLOCK ? "an RLock"
                            : link->kind == LINK_JOIN  ? "a thread to end"
                                                       : "the import lock");
    char *module = values_text(reader, py_attribute(reader, link->object, "name"));
    char *words = alloc_format("the import lock of %s", module);
    free(module);
    return words;
}

static char *describe_link(struct py_reader *reader, const struct dump_thread *thread)
{
    const struct link *link = &thread->link;
    const struct dump_thread *owner = link->owner;
    const char *timeout = thread->call.has_timeout ? ", with a timeout" : "";
    if (link->kind == LINK_JOIN)
        return owner ? alloc_format("thread %s (%d) to end%s", owner->name, owner->tid, timeout)
                     : alloc_format("a thread to end%s", timeout);
    char *lock = name_lock(reader, link);
    char *words =
        owner ? alloc_format("%s that %s (%d) holds%s", lock, owner->name, owner->tid, timeout)
              : alloc_format("%s whose owner %s%s", lock,
                             link->is_orphaned ? "has ended, or was left behind by a fork"
                                               : "is unknown",
                             timeout);
    free(lock);
    return words;
}

char *waits_describe(struct inspection *inspection, struct os_peers *peers,
                     const struct dump_thread *thread)
{
    struct py_reader *reader = inspection_reader(inspection);
    if (thread->state == THREAD_RUNNING || thread->state == THREAD_RUNNABLE)
        return alloc_format("%s", thread->state == THREAD_RUNNING ? "" : "a CPU");
    if (thread->state == THREAD_WAIT_GIL)
        return alloc_format(reader->runtime->layout->free_threaded ? "the interpreter" : "the GIL");
    if (thread->link.kind)
        return describe_link(reader, thread);
    if (inspection->lacks_calls || inspection->request->only_hangs)
        return alloc_format(thread->state == THREAD_WAIT_LOCK    ? "a lock"
                            : thread->state == THREAD_WAIT_SLEEP ? "a sleep to end"
                                                                 : "I/O");
    return os_call_describe(peers, &thread->call) ?: describe_purpose(reader, thread);
}

json_t *waits_link_json(struct inspection *inspection, const struct dump_thread *thread)
{
    static const char *const kinds[] = {[LINK_LOCK] = "Lock",
                                        [LINK_RLOCK] = "RLock",
                                        [LINK_IMPORT] = "import",
                                        [LINK_JOIN] = "join"};
    const struct link *link = &thread->link;
    if (!link->kind)
        return json_null();
    char *name = name_lock(inspection_reader(inspection), link);
    json_t *object = json_pack(
        "{ss so so sb so so}", "kind", kinds[link->kind], "name", json_from_text(name), "owner",
        link->owner ? json_integer(link->owner->tid) : json_null(), "has_timeout",
        thread->call.has_timeout, "wanted_at", codes_line_json(waits_own_line(thread)), "taken_at",
        codes_line_json(link->taken_at));
    free(name);
    return object;
}
