#include "outside/greenlets.h"

#include <stdlib.h>

#include "os/memory.h"
#include "outside/snapshot.h"
#include "python/greenlet_waits.h"

#define WORD ((int32_t)sizeof(uintptr_t))
/* The tables of virtual methods lie in the extension's data, a little before its types. */
#define MAX_DISTANCE_TO_TYPE (64 << 10)
/* In place of a handle, for the thread whose stack lies above every other's. */
#define FIRST_THREAD UINTPTR_MAX
#define USUAL_STACK_DEPTH (64 << 10)

#define NO_POOLS_NOTICE                                                                            \
    "greenlets are not counted, and stacks end where one starts: -p finds them only under "        \
    "Python's default allocator; start the program with pytop"

static void give_up(struct tracee *tracee, const char *notice)
{
    greenlets_free(&tracee->greenlets);
    tracee->greenlets.is_unseen = true;
    sender_notify(&tracee->sender, NOTICE_WARNING, notice);
}

void greenlets_look_for(struct tracee *tracee)
{
    struct remote_greenlets *greenlets = &tracee->greenlets;
    if (greenlets->type || greenlets->is_unseen)
        return;
    struct py_reader *reader = remote_begin(&tracee->remote);
    const struct py_offsets *at = &reader->runtime->at;
    uintptr_t modules = py_word(reader, py_main_interpreter(reader), at->interp_modules);
    size_t entries = py_dict_entries(reader, modules);
    if (entries == greenlets->modules_searched)
        return;
    uintptr_t module = py_dict_get(reader, modules, "greenlet._greenlet");
    greenlets->modules_searched = module ? 0 : entries;
    greenlets->type = py_attribute(reader, module, "greenlet");
    if (!greenlets->type)
        return;
    /* Before greenlet 2 the Python object held everything. */
    if (py_int(reader, greenlets->type, at->type_size) != at->object_type + 4 * WORD)
        give_up(tracee, GREENLETS_UNREADABLE_NOTICE);
    else if (!pools_find(&greenlets->pools, &tracee->remote))
        give_up(tracee, NO_POOLS_NOTICE);
}

static void note_block(void *context, uintptr_t block, uintptr_t first_word)
{
    struct remote_greenlets *greenlets = context;
    if (greenlets->type - first_word < MAX_DISTANCE_TO_TYPE)
        ARRAY_PUSH(greenlets->all, block);
}

static bool find_all(struct remote_greenlets *greenlets, struct remote *remote)
{
    size_t least = GREENLET_MIN_SIZE, most = GREENLET_MAX_SIZE;
    if (greenlets->layout.stack) {
        least = greenlets->layout.thread + WORD;
        most = greenlets->layout.main + 3 * WORD;
    }
    greenlets->all.count = 0;
    return pools_visit(&greenlets->pools, remote, least, most, note_block, greenlets);
}

/* A thread's handle points to the top of its stack, but for the first thread's. */
static uintptr_t owner_of_stack(struct py_reader *reader, uintptr_t address)
{
    uintptr_t owner = FIRST_THREAD;
    struct py_thread_cursor cursor = {0};
    for (uintptr_t state; (state = py_next_thread(reader, &cursor));) {
        uintptr_t handle = py_word(reader, state, reader->runtime->at.thread_handle);
        owner = handle > address && handle < owner ? handle : owner;
    }
    return owner;
}

struct stack_search {
    uintptr_t address, top;
    bool is_one_mapping;
};

static void see_mapping(void *context, const struct os_mapping *mapping)
{
    struct stack_search *search = context;
    search->is_one_mapping |= mapping->start <= search->address && search->top < mapping->end;
}

/* The stacks of threads that a fork has left behind are still there, between those of the rest. */
static bool is_on_stack_of(const struct tracee *tracee, uintptr_t owner, uintptr_t address)
{
    struct stack_search search = {address, owner == FIRST_THREAD ? tracee->stat.stack_start : owner,
                                  false};
    return search.top - address < USUAL_STACK_DEPTH ||
           !os_each_mapping(tracee->copies.pid, see_mapping, &search) || search.is_one_mapping;
}

static void note_if_main(struct tracee *tracee, struct py_reader *reader, uintptr_t address)
{
    struct remote_greenlets *greenlets = &tracee->greenlets;
    struct py_greenlet greenlet;
    /* Until it first switches, the start of its stack is 1. */
    if (!py_greenlet_read(reader, greenlets->layout, address, &greenlet) ||
        greenlet.main_object != greenlet.object || greenlet.saved.start <= 1 ||
        !py_greenlet_current_object(reader, greenlets->layout, address))
        return;
    uintptr_t owner = owner_of_stack(reader, greenlet.saved.start);
    if (is_on_stack_of(tracee, owner, greenlet.saved.start))
        map_set(&greenlets->mains, owner, (int64_t)address);
    else
        map_set(&greenlets->left_behind, address, 1);
}

static bool has_thread(const void *left_behind, uintptr_t main)
{
    return !map_get(left_behind, main);
}

static bool count_found(struct tracee *tracee, struct map *counts, int64_t now_ns)
{
    struct remote_greenlets *greenlets = &tracee->greenlets;
    struct py_reader *reader = remote_begin(&tracee->remote);
    for (size_t i = 0; !greenlets->layout.stack && i < greenlets->all.count; i++)
        py_greenlet_find_layout(reader, greenlets->all.items[i], &greenlets->layout);
    struct py_greenlet_waits waits = {
        .layout = greenlets->layout, .has_thread = has_thread, .context = &greenlets->left_behind};
    map_free(&greenlets->mains);
    map_free(&greenlets->left_behind);
    for (size_t i = 0; i < greenlets->all.count; i++)
        note_if_main(tracee, reader, greenlets->all.items[i]);
    for (size_t i = 0; i < greenlets->all.count; i++) {
        struct py_greenlet_chain chain;
        uintptr_t frame =
            py_greenlet_waiting_frame(&waits, reader, greenlets->all.items[i], &chain);
        uint32_t stack = frame ? snapshot_greenlet(tracee, &chain.reader, frame, now_ns) : 0;
        if (stack)
            map_set(counts, stack, map_get(counts, stack) + 1);
    }
    return !greenlets->all.count || !py_greenlet_waits_failed(&waits);
}

bool greenlets_count(struct tracee *tracee, struct map *counts, int64_t now_ns)
{
    struct remote_greenlets *greenlets = &tracee->greenlets;
    if (!greenlets->type)
        return true;
    bool found = find_all(greenlets, &tracee->remote);
    bool sound = found && count_found(tracee, counts, now_ns);
    greenlets->failures = sound ? 0 : greenlets->failures + 1;
    if (greenlets->failures == MAX_GREENLET_FAILURES)
        give_up(tracee, found ? GREENLETS_UNREADABLE_NOTICE : NO_POOLS_NOTICE);
    return found;
}

struct py_reader *greenlets_walker(struct tracee *tracee, const struct outside_thread *thread,
                                   struct py_greenlet_chain *chain)
{
    const struct remote_greenlets *greenlets = &tracee->greenlets;
    struct py_reader *reader = &tracee->remote.cache.reader;
    uintptr_t main = map_get(&greenlets->mains, thread->handle);
    if (!main && thread->tid == tracee->pid)
        main = map_get(&greenlets->mains, FIRST_THREAD);
    return main ? py_greenlet_chain_of_thread(chain, reader, reader, greenlets->layout, main)
                : reader;
}

void greenlets_free(struct remote_greenlets *greenlets)
{
    free(greenlets->all.items);
    map_free(&greenlets->mains);
    map_free(&greenlets->left_behind);
    *greenlets = (struct remote_greenlets){0};
}
