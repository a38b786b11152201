#include "sampler/thread/collection.h"

#include "base/clock.h"
#include "base/number.h"
#include "sampler/thread/sampler.h"

/* In eighths of a table: when to collect, and how little must then be left. */
#define CROWDED 7
#define RELIEVED 4
/* The rest is for the names of GPU kernels, which stay, and for one event's worth. */
#define PYTHON_STRING_BYTES ((size_t)768 << 10)
#define FRUITLESS_PAUSE_NS (500 * NS_PER_MS)

/* What is given up, besides all of the levels before, when too much is still in use. */
enum level {
    KEEP_ALL,
    /* Stacks that the collector knows are cut, then lose their last frame. That shows only if
     * another collector takes its place. */
    CUT_SENT,
    BLANK_SENT,
    /* The collector is away or behind. */
    CUT_MEMORY,
    CUT_TIME,
    BLANK_ALL,
};

struct collection {
    struct sampler *sampler;
    enum level level;
    bool short_of_names;
};

typedef void root_visitor(const struct collection *collection, uint32_t stack, bool has_time);

static bool total_has_time(const struct total *total)
{
    for (int metric = 0; metric < METRIC_RESIDENT; metric++)
        if (total->values[metric] && (metric < METRIC_ALLOC || metric > METRIC_BLOCKS_FREED))
            return true;
    return total->values[METRIC_GPU_IDLE];
}

struct root_visit {
    const struct collection *collection;
    root_visitor *visit;
};

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is account_visitor. */
static void visit_account(void *context, uint32_t *stack)
{
    const struct root_visit *of = context;
    of->visit(of->collection, *stack, true);
}

static void visit_page_owner(void *context, uint32_t stack)
{
    const struct root_visit *of = context;
    of->visit(of->collection, stack, false);
}

static void visit_gpu_stack(void *context, uint32_t stack, bool has_time)
{
    const struct root_visit *of = context;
    of->visit(of->collection, stack, has_time);
}

/* Every place that holds a stack's id from one event to the next. */
static void visit_roots(const struct collection *collection, root_visitor *visit)
{
    struct sampler *sampler = collection->sampler;
    for (size_t slot = 0; slot < COUNT_OF(sampler->holdings.blocks); slot++)
        visit(collection, sampler->holdings.blocks[slot].stack, false);
    for (size_t i = 0; i < sampler->holdings.mapping_count; i++)
        visit(collection, sampler->holdings.mappings[i].stack, false);
    for (size_t i = 0; i < sampler->deferred.count; i++)
        visit(collection, sampler->deferred.all[i].host, false);
    resident_each_stack(&sampler->resident.map, visit_page_owner,
                        &(struct root_visit){collection, visit});
    for (size_t slot = 0; sampler->signed_stacks.is_used && slot < SIGNATURE_SLOTS; slot++)
        for (size_t way = 0; way < COUNT_OF(*sampler->signed_stacks.all); way++)
            visit(collection, sampler->signed_stacks.all[slot][way].stack, true);
    join_each_stack(sampler, visit_gpu_stack, &(struct root_visit){collection, visit});
    const struct waiting_group *waiting[] = {sampler->tasks.groups, sampler->tasks.counting,
                                             sampler->greenlets.groups, sampler->greenlets.counting,
                                             sampler->greenlets.sample};
    for (size_t list = 0; list < COUNT_OF(waiting); list++)
        for (size_t i = 0; i < MAX_TASK_GROUPS; i++)
            visit(collection, waiting[list][i].stack, true);
    for (size_t i = 0; i < sampler->totals.count; i++)
        visit(collection, sampler->totals.all[i].stack, total_has_time(&sampler->totals.all[i]));
    struct root_visit accounts = {collection, visit};
    account_each_shared_stack(&sampler->watches.accounts, visit_account, &accounts);
    for (int index = 0; index < sampler->shared->threads.used; index++) {
        struct watch *watch = &sampler->watches.all[index];
        account_each_stack(&watch->account, visit_account, &accounts);
        visit(collection, watch->host_stack, true);
        visit(collection, watch->loop_block.stack, true);
    }
}

static void keep(struct sampler *sampler, uint32_t id)
{
    for (struct stack *all = sampler->stacks.all; id && !all[id].needed; id = all[id].parent) {
        all[id].needed = true;
        names_keep(&sampler->names, all[id].frame);
    }
}

static void keep_if_whole(const struct collection *collection, uint32_t id, bool has_time)
{
    enum level cut_from = collection->sampler->defined.stacks[id] ? CUT_SENT
                          : has_time                              ? CUT_TIME
                                                                  : CUT_MEMORY;
    if (collection->level < cut_from)
        keep(collection->sampler, id);
}

static void cut_if_not_kept(const struct collection *collection, uint32_t id, bool has_time)
{
    (void)has_time;
    struct sampler *sampler = collection->sampler;
    struct stack *all = sampler->stacks.all;
    if (!id || all[id].needed)
        return;
    bool blank = collection->short_of_names &&
                 collection->level >= (sampler->defined.stacks[id] ? BLANK_SENT : BLANK_ALL);
    uint32_t frame = blank ? all[OMITTED_STACK].frame : stacks_charged_frame(sampler, id);
    all[id] = (struct stack){.parent = OMITTED_STACK, .cut = true, .frame = frame};
    keep(sampler, id);
}

static bool names_exceed(const struct sampler *sampler, size_t eighths)
{
    const struct names *names = &sampler->names;
    size_t kernel_bytes = number_min((int64_t)sampler->gpu.name_bytes, STRING_BYTES / 2);
    return names->string_count > MAX_STRINGS / 8 * eighths ||
           names->frame_count > MAX_FRAMES / 8 * eighths ||
           names->string_ends[names->string_count] >
               kernel_bytes + PYTHON_STRING_BYTES / 8 * eighths;
}

static bool tables_exceed(const struct sampler *sampler, size_t eighths)
{
    return sampler->stacks.linked > MAX_LINKED_STACKS / 8 * eighths ||
           sampler->stacks.used > MAX_STACKS / 8 * CROWDED || names_exceed(sampler, eighths);
}

static void collect(struct sampler *sampler, enum level level)
{
    struct names *names = &sampler->names;
    struct collection collection = {sampler, level, names_exceed(sampler, RELIEVED)};
    uint32_t *kernels = sampler->gpu.kernel_frames;
    size_t kernel_count = sampler->gpu.name_bytes ? COUNT_OF(sampler->gpu.kernel_frames) : 0;
    names_unmark(names);
    for (uint32_t id = 1; id <= PERMANENT_STACKS; id++)
        keep(sampler, id);
    for (size_t i = 0; i < kernel_count; i++)
        names_keep(names, kernels[i]);
    visit_roots(&collection, keep_if_whole);
    if (level != KEEP_ALL)
        visit_roots(&collection, cut_if_not_kept);

    names_sweep(names);
    stacks_sweep(&sampler->stacks, names->kept_frames);
    for (size_t i = 0; i < kernel_count; i++)
        kernels[i] = names->kept_frames[kernels[i]];
    memset(sampler->defined.strings, 0, sizeof sampler->defined.strings);
    memset(sampler->defined.frames, 0, sizeof sampler->defined.frames);
}

void collection_make_room(struct sampler *sampler)
{
    if (!tables_exceed(sampler, CROWDED) || clock_now() < sampler->stacks.next_collection_ns)
        return;
    /* What has been sent needs no room, or little. */
    totals_send(sampler, clock_now());
    for (enum level level = KEEP_ALL; level <= BLANK_ALL && tables_exceed(sampler, RELIEVED);
         level++)
        collect(sampler, level);
    if (tables_exceed(sampler, CROWDED))
        sampler->stacks.next_collection_ns = clock_now() + FRUITLESS_PAUSE_NS;
}
