#include "outside/snapshot.h"

#include "base/clock.h"
#include "base/hash.h"
#include "python/callee.h"

/* A deeper stack keeps this many frames from each end. */
#define KEPT_FRAMES 192
#define MAX_FRAMES_WALKED 100000
#define MAX_VALUES 256
#define CALLER_FRESH_NS (250 * NS_PER_MS)
#define ATTEMPTS_FOR_NEW_ROOT 4

struct step {
    uintptr_t address, code_address;
    struct code_copy *code;
    int32_t instruction;
    /* The frame of the label that goes under it, or 0. */
    uint32_t label;
};

/* Innermost first. Past the first half, the steps are a ring of the latest. */
struct walk {
    size_t depth;
    /* The frames of its regions. */
    size_t region_count;
    uint32_t regions[MAX_REGIONS];
    struct step steps[2 * KEPT_FRAMES];
};

static struct step *step_at(struct walk *walk, size_t depth)
{
    return &walk->steps[depth < KEPT_FRAMES ? depth : KEPT_FRAMES + depth % KEPT_FRAMES];
}

static bool add_step(struct walk *walk, struct tracee *tracee, uintptr_t address,
                     const struct py_frame *frame, int64_t fresh_ns)
{
    struct code_copy *code = copies_find(&tracee->copies, &tracee->remote.cache.reader,
                                         &tracee->sender, frame->code, fresh_ns);
    if (!code || frame->instruction >= (int64_t)code->instructions)
        return false;
    *step_at(walk, walk->depth++) =
        (struct step){address, frame->code, code, frame->instruction, 0};
    return true;
}

static bool walk_frames(struct walk *walk, struct tracee *tracee, struct py_reader *reader,
                        uintptr_t address, int64_t now_ns)
{
    bool are_objects = reader->runtime->layout->minor < 11;
    struct py_frame frame, last = {0};
    walk->depth = walk->region_count = 0;
    for (int walked = 0; address; address = py_frame_caller(reader, &frame)) {
        /* A frame object with no references has returned. */
        if (++walked > MAX_FRAMES_WALKED || !py_frame_read(reader, address, &frame) ||
            frame.previous == address || (are_objects && !py_word(reader, address, 0)))
            return false;
        bool recurs = walk->depth > KEPT_FRAMES && frame.code == last.code &&
                      frame.instruction == last.instruction;
        if (!frame.code || recurs)
            continue;
        if (!add_step(walk, tracee, address, &frame, now_ns - (walk->depth ? CALLER_FRESH_NS : 0)))
            return false;
        last = frame;
    }
    return true;
}

/* An event loop's turn has no number, but its frame holds the time at which it began. */
static uint32_t turn_of(struct remote *remote, const struct step *step)
{
    struct py_reader *reader = &remote->cache.reader;
    const struct py_offsets *at = &remote->runtime.at;
    uintptr_t end = py_frame_values(reader, step->address, step->code_address).address;
    uintptr_t local = step->address + at->frame_locals;
    uint64_t hash = 0;
    for (int i = 0; local < end && i < MAX_VALUES; i++, local += sizeof local) {
        uintptr_t value = py_untag(py_word(reader, local, 0));
        hash = hash_word(hash + value);
        if (py_type_of(reader, value) == remote->float_type)
            hash += py_word(reader, value, at->object_type + (int32_t)sizeof value);
    }
    return (uint32_t)hash_word(hash) | 1;
}

struct outside_labeller {
    struct labeller labeller;
    struct tracee *tracee;
    int64_t now_ns;
};

static struct label_site site_of(struct labeller *labeller, uintptr_t address)
{
    struct outside_labeller *own = (struct outside_labeller *)labeller;
    struct code_copy *code =
        copies_find(&own->tracee->copies, labeller->reader, &own->tracee->sender, address,
                    own->now_ns - CALLER_FRESH_NS);
    return code ? code->label_site : (struct label_site){0};
}

static uint32_t frame_of_label(struct labeller *labeller, enum label_kind kind, struct span name)
{
    return sender_label(&((struct outside_labeller *)labeller)->tracee->sender, kind, name);
}

static void find_labels(struct walk *walk, struct tracee *tracee, bool is_suspended, int64_t now_ns)
{
    struct naming_frames naming = {0}, followed;
    for (size_t depth = 0; depth < walk->depth; depth++) {
        const struct step *step = step_at(walk, depth);
        bool is_kept = depth < KEPT_FRAMES || walk->depth - depth <= KEPT_FRAMES;
        if (is_kept && step->code->label_site.rule)
            labels_add_frame(&naming, step->address, step->code->label_site, (uint32_t)depth);
    }
    struct outside_labeller own = {{&tracee->remote.cache.reader, &tracee->hints, site_of,
                                    .number = frame_of_label, .followed = &followed},
                                   tracee,
                                   now_ns};
    (is_suspended ? labels_read_suspended : labels_read)(&own.labeller, &naming);
    for (size_t i = 0; i < naming.count; i++)
        step_at(walk, naming.all[i].position)->label = naming.all[i].label;
}

void snapshot_look_for_regions(struct tracee *tracee)
{
    if (tracee->regions.variable)
        return;
    struct py_reader *reader = remote_begin(&tracee->remote);
    size_t entries = py_dict_entries(
        reader, py_word(reader, py_main_interpreter(reader), reader->runtime->at.interp_modules));
    /* The module can be listed before it has its variable, so each count is searched twice. */
    if (entries != tracee->modules_searched)
        tracee->regions = py_regions_find(reader);
    tracee->modules_searched = tracee->modules_seen;
    tracee->modules_seen = entries;
}

static void find_regions(struct walk *walk, struct tracee *tracee, uintptr_t context)
{
    struct py_reader *reader = &tracee->remote.cache.reader;
    uintptr_t names[MAX_REGIONS];
    for (size_t i = py_regions_read(reader, tracee->regions, context, names); i-- > 0;) {
        uint8_t text[MAX_LABEL_SIZE];
        struct span name = {text, py_text(reader, names[i], text, sizeof text)};
        if (name.size)
            walk->regions[walk->region_count++] = sender_label(&tracee->sender, LABEL_REGION, name);
    }
}

static uint32_t extend(struct sender *sender, uint32_t stack, const struct walk *walk,
                       const struct step *step)
{
    size_t regions = stack ? 0 : walk->region_count;
    stack = sender_stack(sender, stack, copies_frame(step->code, sender, step->instruction));
    for (size_t i = 0; i < regions; i++)
        stack = sender_stack(sender, stack, walk->regions[i]);
    return step->label ? sender_stack(sender, stack, step->label) : stack;
}

/* `loop` receives the frame of asyncio's own loop that runs the callback, if there is one. */
static struct loop_sample resolve(struct walk *walk, struct sender *sender,
                                  const struct step **loop)
{
    struct loop_sample seen = {0};
    const struct step *caller = NULL;
    for (size_t depth = walk->depth; depth-- > 0;) {
        if (depth >= KEPT_FRAMES && walk->depth - depth > KEPT_FRAMES) {
            seen.stack = sender_marked(sender, seen.stack, MARKER_OMITTED);
            depth = KEPT_FRAMES;
            continue;
        }
        const struct step *step = step_at(walk, depth);
        /* Making a generator or a closure's cells is the caller's doing. */
        if (caller && step->instruction < step->code->body_start)
            continue;
        seen.stack = extend(sender, seen.stack, walk, step);
        if (!seen.coroutine && step->code->flags & CODE_FLAG_COROUTINE)
            seen.coroutine = step->address;
        if (step->code->turns_loop)
            *loop = step;
        seen.in_callback |= caller && caller->code->enters_loop && !step->code->in_asyncio;
        caller = step;
    }
    return seen;
}

static bool calls_native(struct py_reader *reader, const struct step *leaf)
{
    struct py_call_site *site =
        py_call_site_at(leaf->code->sites, leaf->code->site_count, leaf->instruction);
    if (!site)
        return false;
    uintptr_t values[MAX_VALUES];
    struct py_extent stack = py_frame_values(reader, leaf->address, leaf->code_address);
    size_t size = stack.size < sizeof values ? stack.size : sizeof values;
    return reader->read(reader, stack.address, values, size) &&
           py_call_is_native(reader, site, values, size / sizeof *values);
}

/* A frame that has just returned or yielded has lost its callers, and so looks like a root. */
static bool walk_whole(struct walk *walk, struct tracee *tracee, struct outside_thread *thread,
                       int64_t now_ns)
{
    struct py_reader *reader = &tracee->remote.cache.reader;
    uintptr_t leaf = 0, candidate = 0;
    for (int attempt = 0, agreed = 0; attempt < WALK_ATTEMPTS; attempt++) {
        if (attempt)
            remote_begin(&tracee->remote);
        if (attempt % WALK_ATTEMPTS_PER_FRAME == 0)
            leaf = py_current_frame(reader, thread->state_address);
        struct py_greenlet_chain chain;
        if (!walk_frames(walk, tracee, greenlets_walker(tracee, thread, &chain), leaf, now_ns))
            continue;
        if (!walk->depth)
            return true;
        const struct step *root = step_at(walk, walk->depth - 1);
        agreed = root->code_address == candidate ? agreed + 1 : 1;
        candidate = root->code_address;
        bool resumable = root->code->flags & CODE_FLAGS_RESUMABLE;
        if (candidate == (thread->root ?: tracee->root) ||
            agreed == (resumable ? WALK_ATTEMPTS : ATTEMPTS_FOR_NEW_ROOT)) {
            tracee->root = thread->root = resumable ? 0 : candidate;
            return true;
        }
    }
    return false;
}

bool snapshot_thread(struct tracee *tracee, struct outside_thread *thread, int64_t now_ns,
                     struct snapshot *snapshot)
{
    struct remote *remote = &tracee->remote;
    struct py_reader *reader = remote_begin(remote);
    uintptr_t state =
        thread_table_find_state(&tracee->table, thread, remote, now_ns, &thread->search_put_off);
    *snapshot = (struct snapshot){.seen.time_ns = now_ns, .has_state = state};
    if (!state)
        return true;
    struct walk walk;
    const struct step *loop = NULL;
    if (!walk_whole(&walk, tracee, thread, now_ns))
        return false;
    if (walk.depth && py_runs_jit_code(reader, state, walk.steps[0].code_address))
        tracee->status.flags |= STATUS_JIT;
    snapshot->holds_gil = remote_holds_gil(remote, state);
    if (snapshot->holds_gil && walk.depth) {
        snapshot->calls_native = calls_native(reader, walk.steps);
        snapshot->collecting = py_collecting_garbage(reader, state);
    }
    find_labels(&walk, tracee, false, now_ns);
    if (tracee->regions.variable)
        find_regions(&walk, tracee, py_word(reader, state, remote->runtime.at.thread_context));
    snapshot->seen = resolve(&walk, &tracee->sender, &loop);
    snapshot->seen.time_ns = now_ns;
    /* A loop that is written in C shows no turns, so there only one unbroken wait is a block. */
    snapshot->seen.turn = loop ? turn_of(remote, loop) : (uint32_t)hash_word(now_ns) | 1;
    return true;
}

uint32_t snapshot_task(struct tracee *tracee, uintptr_t task, uintptr_t coroutine, int64_t now_ns)
{
    struct py_reader *reader = &tracee->remote.cache.reader;
    /* Here the outermost step comes first. */
    struct walk walk;
    walk.depth = walk.region_count = 0;
    for (struct py_frame frame;
         walk.depth < MAX_AWAIT_DEPTH && py_await_step(reader, &coroutine, &frame);)
        if (!add_step(&walk, tracee, frame.address, &frame, now_ns))
            return 0;
    find_labels(&walk, tracee, true, now_ns);
    if (tracee->regions.variable)
        find_regions(&walk, tracee, py_task_context(reader, tracee->regions, task));
    uint32_t stack = 0;
    for (size_t depth = 0; depth < walk.depth; depth++)
        stack = extend(&tracee->sender, stack, &walk, step_at(&walk, depth));
    return stack;
}

uint32_t snapshot_greenlet(struct tracee *tracee, struct py_reader *walker, uintptr_t frame,
                           int64_t now_ns)
{
    struct walk walk;
    const struct step *loop;
    if (!walk_frames(&walk, tracee, walker, frame, now_ns))
        return 0;
    find_labels(&walk, tracee, false, now_ns);
    return resolve(&walk, &tracee->sender, &loop).stack;
}
