#include "dump/locks.h"

#include <stdlib.h>

#include "dump/codes.h"
#include "dump/tasks.h"
#include "dump/threads.h"
#include "dump/values.h"
#include "dump/with_blocks.h"
#include "python/tasks.h"

#define WORD ((int32_t)sizeof(uintptr_t))
#define MAX_VALUES 64
#define MAX_BASES 16
#define MAX_NESTED_FRAMES 16
/* In place of an object: the interpreter's own import lock. */
#define GLOBAL_IMPORT_LOCK 1

/* A `with` block's hold on a lock. */
struct claim {
    uintptr_t lock;
    struct dump_thread *thread;
    struct code_line place;
    /* The frame of the thread's that is in the block. */
    size_t depth;
    /* Another thread is in a block on the same lock, so one of them has released it by hand. */
    bool is_disputed;
};

struct claims {
    struct inspection *inspection;
    ARRAY(struct claim) all;
    /* One more than an index, by lock. */
    struct map places;
};

uintptr_t locks_self(struct py_reader *reader, const struct dump_frame *frame)
{
    return py_local(reader, frame->address, 0);
}

static enum link_kind kind_of(struct py_reader *reader, uintptr_t object)
{
    uintptr_t type = py_type_of(reader, object);
    for (int i = 0; type && i < MAX_BASES; i++) {
        uint8_t bytes[sizeof "_thread.RLock"];
        struct span name = {bytes, py_type_name(reader, type, bytes, sizeof bytes)};
        if (span_equal(name, span_of("_thread.lock")))
            return LINK_LOCK;
        if (span_equal(name, span_of("_thread.RLock")))
            return LINK_RLOCK;
        type = py_word(reader, type, reader->runtime->at.type_base);
    }
    return LINK_NONE;
}

/* From 3.13 a thread may be parked on a semaphore of its own, after the mutex's address. */
static uintptr_t parked_on(struct py_reader *reader, const struct dump_thread *thread)
{
    return reader->runtime->layout->minor >= 13 ? py_word(reader, thread->call.wait.lock, -WORD)
                                                : 0;
}

/* A lock's first field is its mutex, or points to that or to a semaphore. The kernel says which one
 * the thread waits on, so a stale value on its stack cannot mislead. */
static bool is_awaited(struct py_reader *reader, const struct dump_thread *thread, uintptr_t object)
{
    uintptr_t field = object + inspection_fields(reader), first = py_word(reader, field, 0);
    uintptr_t mutex = parked_on(reader, thread);
    return object &&
           (first == thread->call.wait.lock || (mutex && (first == mutex || field == mutex))) &&
           kind_of(reader, object);
}

static bool is_import_lock_call(struct py_reader *reader, uintptr_t object)
{
    char name[sizeof "acquire_lock"];
    uintptr_t definition = py_word(reader, object, inspection_fields(reader));
    return with_blocks_self(reader, object) &&
           reader->read(reader, py_word(reader, definition, 0), name, sizeof name) &&
           memcmp(name, "acquire_lock", sizeof name) == 0;
}

static uintptr_t find_awaited(struct py_reader *reader, const struct dump_thread *thread)
{
    uintptr_t embedding = parked_on(reader, thread) - (uintptr_t)inspection_fields(reader);
    if (is_awaited(reader, thread, embedding))
        return embedding;
    const struct dump_frame *leaf = thread->stack.items;
    struct py_extent values = py_frame_values(reader, leaf->address, leaf->code->address);
    bool imports = false;
    for (int32_t i = 0; i < MAX_VALUES && (size_t)i * WORD < values.size; i++) {
        uintptr_t value = py_untag(py_word(reader, values.address, i * WORD));
        if (is_awaited(reader, thread, value))
            return value;
        if (is_awaited(reader, thread, with_blocks_self(reader, value)))
            return with_blocks_self(reader, value);
        imports |= is_import_lock_call(reader, value);
    }
    /* That function may be left from an earlier call, so the code must be one that calls it. */
    bool takes_it = py_tuple_find(reader, leaf->code->header.names, "acquire_lock") >= 0;
    return imports && takes_it ? GLOBAL_IMPORT_LOCK : 0;
}

static void set_owner(struct inspection *inspection, struct link *link, uint64_t handle)
{
    link->owner = (struct dump_thread *)map_get(&inspection->by_handle, handle);
    link->is_orphaned = handle && !link->owner;
}

static struct link find_link(struct inspection *inspection, const struct dump_thread *thread)
{
    struct py_reader *reader = inspection_reader(inspection);
    const struct known_code *code = thread->stack.items->code;
    uintptr_t lock = find_awaited(reader, thread), self = locks_self(reader, thread->stack.items);
    struct link link = {.kind = LINK_JOIN};
    if (codes_is(code, THREADING_FILE, "join") ||
        codes_is(code, THREADING_FILE, "_wait_for_tstate_lock")) {
        set_owner(inspection, &link, values_number(reader, py_attribute(reader, self, "_ident")));
    } else if (lock == GLOBAL_IMPORT_LOCK) {
        /* Where it is a recursive mutex, the owner follows that. */
        link = (struct link){.kind = LINK_IMPORT};
        set_owner(inspection, &link, py_word(reader, parked_on(reader, thread), WORD));
    } else if (codes_is(code, IMPORTLIB_FILE, "acquire") &&
               lock == py_attribute(reader, self, "wakeup")) {
        link = (struct link){.kind = LINK_IMPORT, .object = self};
        set_owner(inspection, &link, values_number(reader, py_attribute(reader, self, "owner")));
    } else if (codes_is(code, THREADING_FILE, "wait") &&
               lock != py_attribute(reader, self, "_lock")) {
        /* A Condition's waiter is woken by whoever notifies. */
        link.kind = LINK_NONE;
    } else {
        link = (struct link){.kind = kind_of(reader, lock), .object = lock};
        if (link.kind == LINK_RLOCK)
            set_owner(inspection, &link, py_word(reader, lock, inspection_fields(reader) + WORD));
    }
    return link;
}

/* A Condition lets go of its lock while it waits. Any code can, by `lock.release()`, in the block
 * or in what that is calling; an RLock then no longer names the thread. */
static bool may_have_released(struct py_reader *reader, const struct claim *claim,
                              const struct dump_frame *holder)
{
    bool is_plain = kind_of(reader, claim->lock) == LINK_LOCK;
    for (size_t i = 0; i < claim->depth; i++) {
        const struct dump_frame *frame = &claim->thread->stack.items[i];
        if ((is_plain && codes_has_loaded(reader, frame, 0, "release")) ||
            (codes_is(frame->code, THREADING_FILE, "wait") &&
             py_attribute(reader, locks_self(reader, frame), "_lock") == claim->lock))
            return true;
    }
    return is_plain && codes_has_loaded(reader, holder, claim->place.line, "release");
}

/* Of one thread's blocks on a lock, the outermost comes last and is the one that took it. */
static void add_claim(struct claims *claims, struct claim claim)
{
    int64_t place = map_get(&claims->places, claim.lock);
    if (!place) {
        ARRAY_PUSH(claims->all, claim);
        map_set(&claims->places, claim.lock, (int64_t)claims->all.count);
        return;
    }
    struct claim *known = &claims->all.items[place - 1];
    claim.is_disputed = known->is_disputed || known->thread != claim.thread;
    *known = claim;
}

static uintptr_t lock_of_manager(struct py_reader *reader, uintptr_t manager)
{
    struct type_name type = values_type_name(reader, manager);
    if (strcmp(type.text, "_ImportLockContext") == 0)
        return GLOBAL_IMPORT_LOCK;
    if (strcmp(type.text, "Condition") == 0 || strcmp(type.text, "_ModuleLockManager") == 0)
        return py_attribute(reader, manager, "_lock");
    return kind_of(reader, manager) ? manager : 0;
}

/* The user knows an import by its statement. */
static struct code_line outside_importlib(const struct claim *claim)
{
    const struct dump_stack *stack = &claim->thread->stack;
    struct code_line place = claim->place;
    for (size_t i = claim->depth + 1;
         i < stack->count && stack->items[i].code && strstr(place.code->file, "<frozen importlib.");
         i++)
        place = codes_line(stack->items[i].code, stack->items[i].instruction);
    return place;
}

/* The generators of @contextmanager are suspended inside blocks of their own. */
static void claim_in_frame(struct claims *claims, struct dump_thread *thread,
                           struct dump_frame outer, size_t depth)
{
    struct py_reader *reader = inspection_reader(claims->inspection);
    struct dump_stack nested = {0};
    for (size_t done = 0; done <= nested.count && done < MAX_NESTED_FRAMES; done++) {
        struct dump_frame frame = done ? nested.items[done - 1] : outer;
        struct with_block blocks[MAX_WITH_BLOCKS];
        for (size_t i = 0, count = with_blocks_find(reader, &frame, blocks); i < count; i++) {
            struct claim claim = {lock_of_manager(reader, blocks[i].manager), thread,
                                  blocks[i].place, depth, false};
            claim.place = outside_importlib(&claim);
            if (claim.lock && !may_have_released(reader, &claim, &frame))
                add_claim(claims, claim);
            struct py_frame suspended;
            uintptr_t generator = values_is_a(reader, blocks[i].manager, "_GeneratorContextManager")
                                      ? py_attribute(reader, blocks[i].manager, "gen")
                                      : 0;
            if (py_await_step(reader, &generator, &suspended))
                threads_add_frame(claims->inspection, &nested, &suspended);
        }
    }
    threads_free_stack(&nested);
}

/* Only its loop's thread can resume a task that awaits inside a block. */
static void claim_in_task(void *claims, struct dump_thread *thread, const struct dump_stack *stack)
{
    for (size_t i = 0; i < stack->count; i++)
        claim_in_frame(claims, thread, stack->items[i], 0);
}

static void apply_claim(struct dump_thread *thread, const struct claims *claims)
{
    struct link *link = &thread->link;
    uintptr_t lock = link->kind == LINK_IMPORT && !link->object ? GLOBAL_IMPORT_LOCK : link->object;
    int64_t place = map_get(&claims->places, lock);
    const struct claim *claim = place ? &claims->all.items[place - 1] : NULL;
    if (!claim || claim->is_disputed)
        return;
    if (link->kind == LINK_LOCK || (lock == GLOBAL_IMPORT_LOCK && !link->owner)) {
        link->owner = claim->thread;
        link->is_orphaned = false;
    }
    if (link->owner == claim->thread)
        link->taken_at = claim->place;
}

static void find_claims(struct inspection *inspection)
{
    struct dump_thread *threads = inspection->threads.items;
    size_t count = inspection->threads.count;
    struct claims claims = {.inspection = inspection};
    /* Only for clang-tidy, which cannot tell that the map is as empty as the array. */
    ARRAY_RESERVE(claims.all, 1);
    for (size_t i = 0; i < count; i++)
        for (size_t depth = 0; !threads[i].moved && depth < threads[i].stack.count; depth++)
            claim_in_frame(&claims, &threads[i], threads[i].stack.items[depth], depth);
    bool lacks_claim = false;
    for (size_t i = 0; i < count; i++)
        lacks_claim |=
            threads[i].link.kind == LINK_LOCK && !map_get(&claims.places, threads[i].link.object);
    if (lacks_claim)
        tasks_visit_suspended(inspection, claim_in_task, &claims);
    for (size_t i = 0; i < count; i++)
        apply_claim(&threads[i], &claims);
    free(claims.all.items);
    map_free(&claims.places);
}

static bool is_no_daemon(struct py_reader *reader, const struct dump_thread *thread)
{
    const struct dump_frame *first = &thread->stack.items[thread->stack.count - 1];
    return values_is_false(reader, py_attribute(reader, locks_self(reader, first), "_daemonic"));
}

/* At exit Python waits for every thread that is no daemon, so any of them can close a ring. */
static void link_exit(struct inspection *inspection, struct dump_thread *exiting)
{
    for (size_t i = 0; i < inspection->threads.count; i++) {
        struct dump_thread *thread = &inspection->threads.items[i], *at = thread->link.owner;
        for (size_t steps = 0; at && at != exiting && steps < inspection->threads.count; steps++)
            at = at->link.owner;
        if (at == exiting && is_no_daemon(inspection_reader(inspection), thread)) {
            exiting->link = (struct link){.kind = LINK_JOIN, .owner = thread};
            return;
        }
    }
}

void locks_find(struct inspection *inspection)
{
    struct dump_thread *exiting = NULL;
    bool any = false;
    for (size_t i = 0; i < inspection->threads.count; i++) {
        struct dump_thread *thread = &inspection->threads.items[i];
        if (thread->state != THREAD_WAIT_LOCK || !thread->call.wait.lock || !thread->stack.count ||
            thread->moved)
            continue;
        if (codes_is(thread->stack.items->code, THREADING_FILE, "_shutdown")) {
            exiting = thread;
            continue;
        }
        remote_begin(&inspection->remote);
        thread->link = find_link(inspection, thread);
        any |= thread->link.kind != LINK_NONE && thread->link.kind != LINK_JOIN;
    }
    if (any)
        find_claims(inspection);
    if (exiting)
        link_exit(inspection, exiting);
}
