#include "sampler/stack/stacks.h"

#include "base/clock.h"
#include "base/hash.h"
#include "sampler/sampler.h"
#include "sampler/stack/index_size.h"

#define CROWDED (MAX_STACKS / 4 * 3)
#define COLLECTION_PAUSE_NS (500 * NS_PER_MS)
/* The first that stacks_prepare makes. */
#define OMITTED_STACK 1
#define PERMANENT_STACKS 3

static uint32_t *index_way(struct stacks *stacks, struct stack stack)
{
    size_t mask = index_size(stacks->last) - 1;
    size_t way = hash_word((uint64_t)stack.parent << 32 | stack.frame) & mask;
    for (; stacks->index[way]; way = (way + 1) & mask) {
        struct stack other = stacks->all[stacks->index[way]];
        if (other.parent == stack.parent && other.frame == stack.frame)
            break;
    }
    return &stacks->index[way];
}

static void rebuild_index(struct stacks *stacks)
{
    memset(stacks->index, 0, index_size(stacks->last) * sizeof *stacks->index);
    for (uint32_t id = 1; id <= stacks->last; id++)
        if (stacks->all[id].frame)
            *index_way(stacks, stacks->all[id]) = id;
}

/* 0 when there is no room. */
static uint32_t extend(struct sampler *sampler, uint32_t parent, uint32_t frame)
{
    struct stacks *stacks = &sampler->stacks;
    uint32_t *way = index_way(stacks, (struct stack){parent, frame});
    if (*way)
        return *way;
    if (!frame || stacks->used + 1 == MAX_STACKS) {
        stacks->overflowed = true;
        return 0;
    }
    bool is_new = !stacks->unused;
    uint32_t id = *way = is_new ? ++stacks->last : stacks->unused;
    stacks->unused = is_new ? 0 : stacks->all[id].parent;
    stacks->all[id] = (struct stack){parent, frame};
    stacks->used++;
    sampler->defined.stacks[id] = false;
    if (is_new && index_has_grown(id))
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
    struct code *code = raw.code == CODE_OMITTED ? NULL : sampler->codes.by_slot[raw.code];
    step->frame = raw;
    /* Making a generator or a closure's cells is the caller's doing. */
    if (code && step->stack.id && raw.instruction < code->body_start)
        return true;
    uint32_t frame = code ? codes_frame(code, &sampler->names, raw.instruction) : 0;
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
    return done == depth ? step.stack : (struct resolved_stack){OMITTED_STACK, false};
}

struct resolved_stack stacks_resolve(struct sampler *sampler, const struct raw_frame *frames,
                                     uint32_t depth)
{
    if (!depth)
        return (struct resolved_stack){0};
    uint64_t hash = hash_word(sampler->codes.generation + UINT64_C(1));
    for (uint32_t i = 0; i < depth; i++)
        hash = hash_word(hash + ((uint64_t)frames[i].code << 32 | (uint32_t)frames[i].instruction));
    __auto_type recent = &sampler->stacks.recent[hash % RECENT_STACKS];
    if (recent->hash != hash || recent->stack.id <= OMITTED_STACK) {
        recent->hash = hash;
        recent->stack = build(sampler, frames, depth);
    }
    return recent->stack;
}

static void keep(struct stacks *stacks, uint32_t id)
{
    for (; id && !stacks->needed[id]; id = stacks->all[id].parent)
        stacks->needed[id] = true;
}

static void keep_all_in_use(struct sampler *sampler)
{
    struct stacks *stacks = &sampler->stacks;
    for (uint32_t id = 1; id <= PERMANENT_STACKS; id++)
        keep(stacks, id);
    for (size_t slot = 0; slot < COUNT_OF(sampler->holdings.blocks); slot++)
        keep(stacks, sampler->holdings.blocks[slot].stack);
    for (size_t i = 0; i < sampler->holdings.mapping_count; i++)
        keep(stacks, sampler->holdings.mappings[i].stack);
    for (size_t set = 0; agent.shared->gpu.has_traced && set < LAUNCH_SETS; set++)
        for (size_t way = 0; way < LAUNCH_WAYS; way++)
            keep(stacks, sampler->gpu.launches[set][way].stack);
    for (size_t i = 0; i < MAX_TASK_GROUPS; i++)
        keep(stacks, sampler->tasks.groups[i].stack);
    for (size_t i = 0; i < sampler->totals.count; i++)
        keep(stacks, sampler->totals.all[i].stack);
    for (int index = 0; index < agent.shared->threads.used; index++) {
        const struct watch *watch = &sampler->watches.all[index];
        keep(stacks, watch->wait_stack);
        keep(stacks, watch->cpu_stack);
        keep(stacks, watch->host_stack);
        keep(stacks, watch->loop_block.stack);
    }
}

void stacks_collect(struct sampler *sampler, int64_t now_ns)
{
    struct stacks *stacks = &sampler->stacks;
    if (stacks->used < CROWDED || now_ns < stacks->next_collection_ns)
        return;
    memset(stacks->needed, 0, sizeof stacks->needed);
    keep_all_in_use(sampler);
    memset(stacks->recent, 0, sizeof stacks->recent);
    stacks->used = stacks->unused = stacks->step_count = 0;
    for (uint32_t id = stacks->last; id > 0; id--) {
        if (stacks->needed[id]) {
            stacks->used++;
        } else {
            stacks->all[id] = (struct stack){.parent = stacks->unused};
            stacks->unused = id;
        }
    }
    rebuild_index(stacks);
    stacks->next_collection_ns = stacks->used < CROWDED / 2 ? 0 : now_ns + COLLECTION_PAUSE_NS;
}
