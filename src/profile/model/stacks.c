#include "profile/model/stacks.h"

#include <assert.h>
#include <stdlib.h>

#include "base/hash.h"
#include "profile/model/model.h"

/* How far out a recursive call is looked for. */
#define MAX_RECURSION_PERIOD 1024

static uint64_t hash_link(uint32_t parent, uint32_t frame)
{
    return hash_word(hash_word(parent) + frame);
}

static uint64_t hash_stack(const void *items, uint32_t id)
{
    const struct stack *stack = &((const struct stack *)items)[id];
    return hash_link(stack->parent, stack->frame);
}

uint32_t stacks_find(const struct stacks *stacks, uint32_t parent, uint32_t frame)
{
    uint64_t probe = hash_link(parent, frame);
    for (uint32_t id; (id = index_next(&stacks->index, &probe));)
        if (stacks->all.items[id].parent == parent && stacks->all.items[id].frame == frame)
            return id;
    return 0;
}

static bool runs_function(const struct profile *profile, uint32_t stack, uint32_t function)
{
    for (int steps = 0; stack && steps < MAX_RECURSION_PERIOD; steps++) {
        if (model_frame(profile, stack)->function == function)
            return true;
        stack = model_stack(profile, stack)->parent;
    }
    return false;
}

/* `stack` has its own SCOPE_ALL. What depends on whose frames they are is still its parent's. */
static void charge_yours(struct stack *stack, const struct frame *frame)
{
    stack->importing = frame->importer || (stack->importing && !frame->yours);
    if (frame->yours || !stack->yours)
        stack->charged[SCOPE_YOURS] = stack->charged[SCOPE_ALL];
    stack->yours |= frame->yours;
}

void stacks_recharge(struct profile *profile, uint32_t id)
{
    struct stack *stack = &profile->stacks.all.items[id];
    const struct stack *parent = model_stack(profile, stack->parent);
    stack->importing = parent->importing;
    stack->yours = parent->yours;
    stack->charged[SCOPE_YOURS] = parent->charged[SCOPE_YOURS];
    charge_yours(stack, model_frame(profile, id));
}

static uint32_t add(struct profile *profile, uint32_t parent, uint32_t frame_id)
{
    struct stacks *stacks = &profile->stacks;
    assert(parent < stacks->all.count && frame_id < profile->code.frames.count);
    assert(!stacks_find(stacks, parent, frame_id));
    const struct frame *frame = &profile->code.frames.items[frame_id];
    struct stack stack = stacks->all.items[parent];
    uint32_t path = model_label_path(profile, parent);
    if (frame->label)
        path = labels_extend(profile, path, frame->label);
    else
        code_name_by_caller(&profile->code, frame_id, stack.frame);
    ARRAY_PUSH(stacks->label_paths, path);
    stack.parent = parent;
    stack.frame = frame_id;
    stack.recursive = !frame->label && runs_function(profile, parent, frame->function);
    if (frame->key.kind == FRAME_PYTHON || !parent)
        stack.charged[SCOPE_ALL] = frame_id;
    charge_yours(&stack, frame);
    assert(stack.charged[SCOPE_YOURS] && stack.charged[SCOPE_ALL]);
    /* The index numbers its ids itself. */
    assert(stacks->index.count + 1 == stacks->all.count);
    ARRAY_PUSH(stacks->all, stack);
    return index_add(&stacks->index, hash_stack, stacks->all.items);
}

static uint32_t intern_shortened(struct profile *profile, uint32_t parent, uint32_t frame)
{
    struct stacks *stacks = &profile->stacks;
    uint32_t id = stacks_find(stacks, parent, frame);
    /* There is always room for a line alone, since frames are bounded too. */
    if (id || (parent != stacks->omitted &&
               stacks->all.count > PROFILE_MAX_STACKS + PROFILE_MAX_SHORTENED_STACKS))
        return id ? id : parent;
    return add(profile, parent, frame);
}

/* 0 when it is new and there is no room, of which labels get half; and for a `parent` of 0. */
static uint32_t intern_labelled(struct profile *profile, uint32_t parent, uint32_t frame)
{
    uint32_t id = parent ? stacks_find(&profile->stacks, parent, frame) : 0;
    bool full = profile->stacks.all.count > PROFILE_MAX_STACKS + PROFILE_MAX_SHORTENED_STACKS / 2;
    return id || !parent || full ? id : add(profile, parent, frame);
}

static uint32_t stack_of_labels(struct profile *profile, uint32_t path_id)
{
    if (!path_id)
        return profile->stacks.omitted;
    const struct label_path path = profile->labels.paths.items[path_id];
    return intern_labelled(profile, stack_of_labels(profile, path.parent),
                           profile->labels.all.items[path.label].frame);
}

/* The labels of `parent`, those of its charged frames that still count, and the frame; or 0. */
static uint32_t shorten_with_labels(struct profile *profile, uint32_t parent, uint32_t frame_id)
{
    const struct frame frame = profile->code.frames.items[frame_id];
    const struct stack outer = *model_stack(profile, parent);
    uint32_t stack = stack_of_labels(profile, model_label_path(profile, parent));
    if (outer.yours && !frame.yours)
        stack = intern_labelled(profile, stack, outer.charged[SCOPE_YOURS]);
    if (frame.label && stack &&
        model_stack(profile, stack)->charged[SCOPE_ALL] != outer.charged[SCOPE_ALL])
        stack = intern_labelled(profile, stack, outer.charged[SCOPE_ALL]);
    return intern_labelled(profile, stack, frame_id);
}

uint32_t stacks_shorten(struct profile *profile, uint32_t parent, uint32_t frame_id)
{
    model_warn_full(profile);
    const struct frame frame = profile->code.frames.items[frame_id];
    const struct stack outer = *model_stack(profile, parent);
    if (frame.label || (frame.key.kind == FRAME_PYTHON && model_label_path(profile, parent))) {
        uint32_t labelled = shorten_with_labels(profile, parent, frame_id);
        if (labelled)
            return labelled;
        labels_warn_lost(profile);
    }
    if (frame.key.kind != FRAME_PYTHON && parent)
        return parent;
    uint32_t stack = profile->stacks.omitted;
    if (outer.yours && !frame.yours)
        stack = intern_shortened(profile, stack, outer.charged[SCOPE_YOURS]);
    return intern_shortened(profile, stack, frame_id);
}

uint32_t stacks_intern(struct profile *profile, uint32_t parent, uint32_t frame)
{
    /* A root is charged, and a label must not be. */
    if (!parent && profile->code.frames.items[frame].label)
        parent = profile->stacks.omitted;
    uint32_t id = stacks_find(&profile->stacks, parent, frame);
    if (id)
        return id;
    if (profile->stacks.all.count <= PROFILE_MAX_STACKS)
        return add(profile, parent, frame);
    return stacks_shorten(profile, parent, frame);
}

void stacks_init(struct profile *profile)
{
    ARRAY_PUSH(profile->stacks.all, (struct stack){0});
    ARRAY_PUSH(profile->stacks.label_paths, 0);
    profile->stacks.omitted = add(profile, 0, profile->code.omitted_frame);
}

void stacks_free(struct stacks *stacks)
{
    free(stacks->all.items);
    free(stacks->label_paths.items);
    index_free(&stacks->index);
}
