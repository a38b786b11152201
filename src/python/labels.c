#include "python/labels.h"

#include "base/hash.h"
#include "python/label_rules.h"
#include "python/tasks.h"
#include "wire/cell.h"

#define NO_LOCAL UINT8_MAX
/* Enough for a UUID, a float or a datetime. */
#define MAX_CALL_SIZE 40
#define MAX_TIME_SIZE 24

enum stack_kind {
    STACK_OF_THREAD,
    STACK_SUSPENDED,
    /* Of the task that a thread works for. */
    STACK_FOLLOWED,
};

struct name {
    size_t size;
    uint8_t text[MAX_LABEL_SIZE];
};

static bool is_function(struct py_reader *reader, const struct label_rule *rule,
                        struct span function)
{
    const char *dot = reader->runtime->layout->minor < 11 ? strrchr(rule->function, '.') : NULL;
    return span_equal(function, span_of(dot ? dot + 1 : rule->function));
}

static bool is_kept(int32_t local)
{
    return local >= 0 && local < NO_LOCAL;
}

struct label_site label_site_find(struct py_reader *reader, uintptr_t code, struct span file,
                                  struct span function)
{
    for (size_t i = 0; i < label_rule_count; i++) {
        const struct label_rule *rule = &label_rules[i];
        if (!span_ends_with(file, rule->file) || !is_function(reader, rule, function))
            continue;
        uintptr_t names = py_word(reader, code, reader->runtime->at.code_names);
        int32_t local = py_local_index(reader, code, rule->local);
        int32_t request = rule->request ? py_local_index(reader, code, rule->request) : local;
        int32_t call = rule->call ? py_local_index(reader, code, rule->call) : -1;
        if (is_kept(local) && is_kept(request) &&
            (!rule->uses || py_tuple_find(reader, names, rule->uses) >= 0))
            return (struct label_site){(uint8_t)(i + 1), (uint8_t)local, (uint8_t)request,
                                       is_kept(call) ? (uint8_t)call : NO_LOCAL};
    }
    return (struct label_site){0};
}

void labels_add_frame(struct naming_frames *frames, uintptr_t address, struct label_site site,
                      uint32_t position)
{
    if (frames->count == MAX_NAMING_FRAMES) {
        frames->count--;
        for (size_t i = MAX_NAMING_FRAMES / 2; i < frames->count; i++)
            frames->all[i] = frames->all[i + 1];
    }
    frames->all[frames->count++] =
        (struct naming_frame){.address = address, .site = site, .position = position};
}

static void reverse(struct naming_frames *frames)
{
    for (size_t i = 0; i < frames->count / 2; i++) {
        struct naming_frame other = frames->all[frames->count - 1 - i];
        frames->all[frames->count - 1 - i] = frames->all[i];
        frames->all[i] = other;
    }
}

static const struct label_rule *rule_of(const struct naming_frame *frame)
{
    return &label_rules[frame->site.rule - 1];
}

static void prepend(struct name *name, const uint8_t *text, size_t size)
{
    size_t kept = name->size < MAX_LABEL_SIZE - size ? name->size : MAX_LABEL_SIZE - size;
    memmove(name->text + size, name->text, kept);
    memcpy(name->text, text, size);
    name->size = size + kept;
}

static bool read_prompt(struct py_reader *reader, uintptr_t number, struct name *name)
{
    uint32_t rest = py_small_number(reader, number);
    if (!rest)
        return false;
    prepend(name, (const uint8_t *)"]", 1);
    for (; rest; rest /= 10)
        prepend(name, &(uint8_t){'0' + rest % 10}, 1);
    prepend(name, (const uint8_t *)CELL_PREFIX, strlen(CELL_PREFIX));
    return true;
}

/* Puts the frame's text before what `name` has. False if it has none, not even an empty one. */
static bool read_name(struct labeller *labeller, const struct naming_frame *frame,
                      struct name *name)
{
    struct py_reader *reader = labeller->reader;
    const struct label_rule *rule = rule_of(frame);
    uintptr_t local = py_local(reader, frame->address, frame->site.local);
    if (!local || (rule->unless && py_path(reader, labeller->hints, local, rule->unless)))
        return false;
    if (rule->role == RULE_PROMPT)
        return read_prompt(reader, py_path(reader, labeller->hints, local, rule->paths[0]), name);
    uint8_t text[MAX_LABEL_SIZE];
    size_t size = 0;
    bool found = false;
    for (size_t i = 0; !size && i < MAX_LABEL_PATHS && (!i || rule->paths[i]); i++) {
        uintptr_t value = py_path(reader, labeller->hints, local, rule->paths[i]);
        size = py_text(reader, value, text, sizeof text);
        found |= size || (py_is(reader, value, TYPE_TEXT) &&
                          !py_word(reader, value, reader->runtime->at.text_length));
    }
    prepend(name, text, size);
    if (size && rule->role == RULE_METHOD_NAME) {
        prepend(name, (const uint8_t *)".", 1);
        prepend(name, text, py_type_name(reader, py_type_of(reader, local), text, sizeof text));
    }
    return found;
}

static uint32_t number_endpoint(struct labeller *labeller, struct name *name)
{
    /* Django and Sanic leave out the first slash. A regular expression stays as it was written. */
    if (!name->size || (name->text[0] != '/' && name->text[0] != '^'))
        prepend(name, (const uint8_t *)"/", 1);
    return labeller->number(labeller, LABEL_ENDPOINT, (struct span){name->text, name->size});
}

static struct naming_frame *label_request(struct labeller *labeller, struct naming_frames *frames,
                                          size_t *next, enum stack_kind stack);

/* False if the task is not suspended just now. */
/* NOLINTNEXTLINE(misc-no-recursion): a followed task follows no other. */
static __attribute__((noinline)) bool follow_task(struct labeller *labeller, uintptr_t task,
                                                  uint32_t *label)
{
    struct py_reader *reader = labeller->reader;
    struct naming_frames *frames = labeller->followed;
    struct py_frame frame;
    frames->count = 0;
    int32_t offset = 0;
    uintptr_t coroutine = py_task_coroutine(reader, task, &offset);
    uint32_t depth = 0;
    for (; depth < MAX_AWAIT_DEPTH && py_await_step(reader, &coroutine, &frame); depth++) {
        struct label_site site = labeller->site_of(labeller, frame.code);
        if (site.rule)
            labels_add_frame(frames, frame.address, site, depth);
    }
    labeller->walked += depth;
    reverse(frames);
    struct naming_frame *named = label_request(labeller, frames, &(size_t){0}, STACK_FOLLOWED);
    *label = named ? named->label : 0;
    return depth;
}

/* Each piece of work runs in a context of its own, and the thread counts those that it enters. So
 * this tells pieces apart though their objects take the same addresses in turn. */
static uint64_t current_work(struct py_reader *reader, uintptr_t local)
{
    const struct py_offsets *at = &reader->runtime->at;
    uint64_t thread = hash_word(reader->thread) + py_word(reader, reader->thread, at->thread_id);
    uint64_t contexts = py_word(reader, reader->thread, at->thread_contexts);
    return hash_word(hash_word(hash_word(thread) + contexts) + local);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static uint32_t follow(struct labeller *labeller, const struct naming_frame *frame)
{
    struct py_reader *reader = labeller->reader;
    uintptr_t local = py_local(reader, frame->address, frame->site.local);
    uint64_t work = local && reader->thread ? current_work(reader, local) : 0;
    uint32_t label = 0;
    if (!local || (work && labeller->recall(labeller, work, &label)))
        return label;
    uintptr_t task = rule_of(frame)->role == RULE_WORKS_FOR_TASK
                         ? local
                         : py_future_waiter_through_wait(reader, local) ?: py_future_waiter(reader, local);
    if (follow_task(labeller, task, &label) && work)
        labeller->remember(labeller, work, label);
    return label;
}

static bool has_handed_over(struct labeller *labeller, const struct naming_frame *frame,
                            enum stack_kind stack)
{
    const struct label_rule *rule = rule_of(frame);
    return stack == (rule->role == RULE_AWAITS_HELPER ? STACK_SUSPENDED : STACK_OF_THREAD) &&
           py_path(labeller->reader, labeller->hints,
                   py_local(labeller->reader, frame->address, frame->site.local), rule->paths[0]);
}

/* Labels the outermost frame of the innermost request from `next` on, which is moved past it. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static struct naming_frame *label_request(struct labeller *labeller, struct naming_frames *frames,
                                          size_t *next, enum stack_kind stack)
{
    struct naming_frame *outermost = NULL;
    struct name name;
    name.size = 0;
    for (uintptr_t request = 0; *next < frames->count; ++*next) {
        struct naming_frame *frame = &frames->all[*next];
        enum label_role role = rule_of(frame)->role;
        if (rule_of(frame)->kind != LABEL_ENDPOINT || role == RULE_SERVES)
            continue;
        if (role == RULE_AWAITS_HELPER || role == RULE_WAITS_FOR_HELPER) {
            if (has_handed_over(labeller, frame, stack))
                *next = frames->count - 1;
        } else if (role == RULE_WORKS_FOR_TASK || role == RULE_WORKS_FOR_FUTURE) {
            if (!outermost && stack == STACK_OF_THREAD &&
                (frame->label = follow(labeller, frame))) {
                *next = frames->count;
                return frame;
            }
        } else {
            uintptr_t own = py_local(labeller->reader, frame->address, frame->site.request);
            if (outermost && own != request)
                break;
            bool is_news = role == RULE_PART_OF_NAME || own != request;
            if ((is_news && read_name(labeller, frame, &name)) || outermost)
                outermost = frame;
            request = outermost || role == RULE_NAME ? own : 0;
        }
    }
    if (outermost)
        outermost->label = number_endpoint(labeller, &name);
    return outermost;
}

static void label_stack(struct labeller *labeller, struct naming_frames *frames,
                        enum stack_kind stack)
{
    bool in_test = false;
    labeller->reader->reach = REACH_OBJECTS;
    for (struct naming_frame *frame = frames->all + frames->count; frame-- > frames->all;) {
        struct name name;
        name.size = 0;
        frame->kind = rule_of(frame)->kind;
        /* pytest runs unittest's tests too, under a better name. */
        if (frame->kind == LABEL_ENDPOINT || (frame->kind == LABEL_TEST && in_test) ||
            !read_name(labeller, frame, &name) || !name.size)
            continue;
        frame->label = labeller->number(labeller, frame->kind, (struct span){name.text, name.size});
        in_test |= frame->kind == LABEL_TEST;
    }
    for (size_t next = 0; next < frames->count;)
        label_request(labeller, frames, &next, stack);
    labeller->reader->reach = REACH_FRAMES;
}

void labels_read(struct labeller *labeller, struct naming_frames *frames)
{
    label_stack(labeller, frames, STACK_OF_THREAD);
}

void labels_read_suspended(struct labeller *labeller, struct naming_frames *frames)
{
    reverse(frames);
    label_stack(labeller, frames, STACK_SUSPENDED);
}

/* By value, since one call's objects take the addresses of the last one's. */
static uint64_t identify(struct py_reader *reader, uintptr_t object)
{
    const struct py_offsets *at = &reader->runtime->at;
    uint8_t bytes[MAX_CALL_SIZE];
    size_t size = py_text(reader, object, bytes, sizeof bytes);
    if (!size && object) {
        size = py_word(reader, py_type_of(reader, object), at->type_size) - at->object_count;
        size = size < MAX_TIME_SIZE ? size : MAX_TIME_SIZE;
        size = size && reader->read(reader, object + at->object_count, bytes, size) ? size : 0;
    }
    return size ? hash_word(hash_span((struct span){bytes, size})) : 0;
}

struct label_call labels_read_call(struct labeller *labeller, const struct naming_frames *frames)
{
    const struct naming_frame *outermost = NULL;
    unsigned kinds = 0;
    for (const struct naming_frame *frame = frames->all; frame < frames->all + frames->count;
         frame++) {
        kinds |= frame->label ? 1U << frame->kind : 0;
        if (frame->site.call != NO_LOCAL && kinds & 1U << frame->kind)
            outermost = frame;
    }
    if (!outermost)
        return (struct label_call){0};
    struct py_reader *reader = labeller->reader;
    reader->reach = REACH_OBJECTS;
    uintptr_t local = py_local(reader, outermost->address, outermost->site.call);
    uint64_t id =
        identify(reader, py_path(reader, labeller->hints, local, rule_of(outermost)->call_path));
    reader->reach = REACH_FRAMES;
    return (struct label_call){outermost->kind, id};
}
