#include "sampler/thread/stacks.h"

#include <assert.h>

#include "base/hash.h"
#include "sampler/thread/index_size.h"
#include "sampler/thread/sampler.h"

static uint32_t *index_way(struct stacks *stacks, uint32_t parent, uint32_t frame)
{
    size_t mask = index_size(stacks->linked) - 1;
    size_t way = hash_word((uint64_t)parent << 32 | frame) & mask;
    for (; stacks->index[way]; way = (way + 1) & mask) {
        const struct stack *other = &stacks->all[stacks->index[way]];
        if (other->parent == parent && other->frame == frame)
            break;
    }
    return &stacks->index[way];
}

static void rebuild_index(struct stacks *stacks)
{
    memset(stacks->index, 0, index_size(stacks->linked) * sizeof *stacks->index);
    for (uint32_t id = 1; id <= stacks->last; id++)
        if (stacks->all[id].frame && !stacks->all[id].cut)
            *index_way(stacks, stacks->all[id].parent, stacks->all[id].frame) = id;
}

/* 0 when there is no room. */
static uint32_t extend(struct sampler *sampler, uint32_t parent, uint32_t frame)
{
    struct stacks *stacks = &sampler->stacks;
    uint32_t *way = index_way(stacks, parent, frame);
    if (*way)
        return *way;
    if (!frame || stacks->used + 1 == MAX_STACKS || stacks->linked == MAX_LINKED_STACKS) {
        stacks->overflowed = true;
        return 0;
    }
    bool is_new = !stacks->unused;
    uint32_t id = *way = is_new ? ++stacks->last : stacks->unused;
    assert(id < MAX_STACKS && id != parent && parent <= stacks->last);
    stacks->unused = is_new ? 0 : stacks->all[id].parent;
    stacks->all[id] = (struct stack){.parent = parent, .frame = frame};
    stacks->used++;
    sampler->defined.stacks[id] = false;
    if (index_has_grown(++stacks->linked))
        rebuild_index(stacks);
    return id;
}

uint32_t stacks_under(struct sampler *sampler, uint32_t parent, uint32_t frame)
{
    uint32_t stack = extend(sampler, parent, frame);
    return stack ? stack : parent;
}

uint32_t stacks_marked(struct sampler *sampler, uint32_t parent, const char *marker)
{
    return stacks_under(sampler, parent, names_marker(&sampler->names, marker));
}

void stacks_prepare(struct sampler *sampler)
{
    stacks_marked(sampler, 0, MARKER_OMITTED);
    stacks_marked(sampler, 0, MARKER_INTERPRETER);
    stacks_marked(sampler, 0, MARKER_NATIVE_THREADS);
}

/* False when there is no room. */
static bool take_step(struct sampler *sampler, struct stack_step *step, struct raw_frame raw)
{
    step->frame = raw;
    if (raw.code <= CODE_CALL)
        return true;
    if (raw.code <= CODE_LABEL) {
        step->stack.id = extend(sampler, step->stack.id,
                                label_names_frame(&sampler->labels, &sampler->names, raw));
        return step->stack.id;
    }
    struct code *code = codes_find(sampler, raw.code);
    /* Making a generator or a closure's cells is the caller's doing. */
    if (code && step->stack.id && raw.instruction < code->body_start)
        return true;
    uint32_t frame = code ? codes_frame(sampler, raw) : 0;
    sampler->stacks.overflowed |= !frame && raw.code != CODE_OMITTED;
    step->stack.id = extend(sampler, step->stack.id,
                            frame ? frame : names_marker(&sampler->names, MARKER_OMITTED));
    step->stack.in_callback |= step->enters_loop && code && !code->in_asyncio;
    step->enters_loop = code && code->enters_loop;
    return step->stack.id;
}

static struct resolved_stack build(struct sampler *sampler, const struct raw_frame *frames,
                                   uint32_t depth)
{
    struct stacks *stacks = &sampler->stacks;
    uint32_t known = stacks->steps_generation == sampler->codes.generation ? stacks->step_count : 0;
    uint32_t done = 0;
    while (done < known && done < depth &&
           memcmp(&stacks->steps[done].frame, &frames[depth - 1 - done], sizeof *frames) == 0)
        done++;
    struct stack_step step = done ? stacks->steps[done - 1] : (struct stack_step){0};
    while (done < depth && take_step(sampler, &step, frames[depth - 1 - done]))
        stacks->steps[done++] = step;
    stacks->step_count = done;
    stacks->steps_generation = sampler->codes.generation;
    /* Part of a stack would charge a caller's line for its callee's. */
    return done == depth ? step.stack : (struct resolved_stack){.id = OMITTED_STACK};
}

struct resolved_stack stacks_find(struct sampler *sampler, const struct raw_frame *frames,
                                  uint32_t depth)
{
    if (!depth)
        return (struct resolved_stack){0};
    struct raw_frame call =
        frames[depth - 1].code <= CODE_CALL ? frames[--depth] : (struct raw_frame){0};
    uint64_t hash = hash_word(sampler->codes.generation + UINT64_C(1));
    for (uint32_t i = 0; i < depth; i++)
        hash = hash_word(hash + ((uint64_t)frames[i].code << 32 | (uint32_t)frames[i].instruction));
    __auto_type recent = &sampler->stacks.recent[hash % RECENT_STACKS];
    if (recent->hash != hash || recent->stack.id <= OMITTED_STACK) {
        recent->hash = hash;
        recent->stack = build(sampler, frames, depth);
    }
    recent->stack.call = call;
    return recent->stack;
}

struct resolved_stack stacks_resolve(struct sampler *sampler, const struct raw_frame *frames,
                                     uint32_t depth)
{
    struct resolved_stack found = stacks_find(sampler, frames, depth);
    calls_see(sampler, found.call, found.id);
    return found;
}

uint32_t stacks_charged_frame(const struct sampler *sampler, uint32_t stack)
{
    const struct stack *all = sampler->stacks.all;
    uint32_t innermost = 0;
    for (uint32_t id = stack; id; id = all[id].parent) {
        const struct frame *frame = &sampler->names.frames[all[id].frame];
        if (frame->likely_yours)
            return all[id].frame;
        if (!innermost && frame->kind == FRAME_PYTHON)
            innermost = all[id].frame;
    }
    return innermost ? innermost : all[stack].frame;
}

uint32_t stacks_shortened(struct sampler *sampler, uint32_t stack)
{
    if (stack <= PERMANENT_STACKS)
        return stack;
    sampler->stacks.shortened = true;
    return stacks_under(sampler, OMITTED_STACK, stacks_charged_frame(sampler, stack));
}

void stacks_sweep(struct stacks *stacks, const uint16_t *frame_ids)
{
    memset(stacks->recent, 0, sizeof stacks->recent);
    stacks->used = stacks->linked = stacks->unused = stacks->step_count = 0;
    for (uint32_t id = stacks->last; id > 0; id--) {
        struct stack *stack = &stacks->all[id];
        if (stack->needed) {
            stack->needed = false;
            stack->frame = frame_ids[stack->frame];
            stacks->used++;
            stacks->linked += !stack->cut;
        } else {
            *stack = (struct stack){.parent = stacks->unused};
            stacks->unused = id;
        }
    }
    rebuild_index(stacks);
}
