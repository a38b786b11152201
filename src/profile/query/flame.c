#include "profile/query/flame.h"

#include <stdlib.h>

#include "base/adder.h"
#include "base/bits.h"
#include "profile/query/scan.h"

static const uint64_t metrics_of[] = {
    [FLAME_CPU] = METRICS_CPU,
    [FLAME_WALL] = METRICS_CPU | METRICS_WAIT,
    [FLAME_LIVE] = METRIC_BIT(METRIC_LIVE),
    [FLAME_ALLOC] = METRIC_BIT(METRIC_ALLOC),
    [FLAME_GPU] = METRIC_BIT(METRIC_GPU),
    [FLAME_RESIDENT] = METRIC_BIT(METRIC_RESIDENT),
    [FLAME_AT_PEAK] = METRIC_BIT(METRIC_AT_PEAK),
};

static int64_t *weigh(const struct profile *profile, const struct query *query, uint64_t metrics)
{
    int64_t *weights = alloc_zeroed(profile->stacks.all.count, sizeof *weights);
    struct scan scan = scan_start(profile, query);
    bool is_level = metrics & METRICS_OF_MEMORY_HELD;
    scan.from_start |= is_level;
    if (metrics & METRICS_AT_PEAK)
        scan.basis.to_ns = profile->now_ns;
    struct adder adder = {0};
    while (scan_next(&scan))
        adder_add(&adder, &weights[scan.entry.stack], slice_sum(&scan.entry, metrics));
    adder_finish(&adder);
    for (size_t id = 0; is_level && id < profile->stacks.all.count; id++)
        weights[id] = number_max(weights[id], 0);
    weights[0] = 0;
    return weights;
}

int64_t *flame_weigh(const struct profile *profile, const struct query *query,
                     enum flame_weight weight)
{
    return weigh(profile, query, metrics_of[weight]);
}

int64_t *flame_weigh_held(const struct profile *profile, const struct query *query,
                          enum metric metric)
{
    return weigh(profile, query, METRIC_BIT(metric));
}

static void add_node(struct flame *flame, const struct profile *profile, uint32_t stack,
                     uint32_t parent, int64_t total)
{
    uint32_t depth = flame->nodes.count ? flame->nodes.items[parent].depth + 1 : 0;
    ARRAY_PUSH(flame->nodes,
               (struct flame_node){
                   .stack = stack,
                   .line_id = model_frame(profile, stack)->line,
                   .depth = depth,
                   .parent = parent,
                   .total = total,
                   .self = total,
                   .place = code_frame_place(&profile->code, model_stack(profile, stack)->frame),
               });
    if (depth > flame->max_depth)
        flame->max_depth = depth;
}

static void link_nodes(struct flame *flame)
{
    struct flame_node *nodes = flame->nodes.items;
    for (uint32_t at = (uint32_t)flame->nodes.count - 1; at; at--) {
        nodes[at].next_sibling = nodes[nodes[at].parent].first_child;
        nodes[nodes[at].parent].first_child = at;
    }
    for (size_t at = 0; at < flame->nodes.count; at++) {
        int64_t offset = nodes[at].offset;
        for (uint32_t child = nodes[at].first_child; child; child = nodes[child].next_sibling) {
            nodes[child].offset = offset;
            number_grow(&offset, nodes[child].total);
        }
    }
}

/* The stacks with their weights, callees included. */
struct tree {
    const struct profile *profile;
    int64_t *totals;
    /* By stack, once folded: the stack whose node it is drawn in. */
    uint32_t *drawn_in;
};

static uint32_t parent_in(const struct tree *tree, uint32_t id)
{
    uint32_t parent = model_stack(tree->profile, id)->parent;
    return tree->drawn_in ? tree->drawn_in[parent] : parent;
}

static struct tree weigh_tree(const struct profile *profile, const struct query *query,
                              enum flame_weight weight)
{
    struct tree tree = {profile, flame_weigh(profile, query, weight), NULL};
    for (uint32_t id = (uint32_t)profile->stacks.all.count - 1; id; id--)
        number_grow(&tree.totals[parent_in(&tree, id)], tree.totals[id]);
    return tree;
}

/* Stacks that differ only in folded frames are drawn as the first of them. */
static void fold(struct tree *tree)
{
    const struct profile *profile = tree->profile;
    size_t count = profile->stacks.all.count;
    uint64_t *in_library = bits_new(count);
    struct map firsts = {0};
    tree->drawn_in = alloc_zeroed(count, sizeof *tree->drawn_in);
    for (uint32_t id = 1; id < count; id++) {
        const struct stack *stack = model_stack(profile, id);
        const struct frame *frame = model_frame(profile, id);
        bool goes_on = bits_has(in_library, stack->parent) && !frame->yours;
        bits_put(in_library, id, goes_on || (!frame->yours && frame->key.kind == FRAME_PYTHON));
        if (goes_on && frame->key.kind != FRAME_LABEL) {
            tree->drawn_in[id] = parent_in(tree, id);
            tree->totals[id] = 0;
            continue;
        }
        uint64_t key = (uint64_t)parent_in(tree, id) << 32 | stack->frame;
        tree->drawn_in[id] = (uint32_t)map_get(&firsts, key) ?: id;
        if (tree->drawn_in[id] == id) {
            map_set(&firsts, key, id);
        } else {
            number_grow(&tree->totals[tree->drawn_in[id]], tree->totals[id]);
            tree->totals[id] = 0;
        }
    }
    map_free(&firsts);
    free(in_library);
}

/* Frees the tree. */
static void make_nodes(struct flame *flame, struct tree tree, const struct query *query,
                       uint32_t zoom, double min_share)
{
    const struct profile *profile = tree.profile;
    uint32_t count = (uint32_t)profile->stacks.all.count;
    const int64_t *totals = tree.totals;
    zoom = zoom >= count ? 0 : tree.drawn_in ? tree.drawn_in[zoom] : zoom;
    flame->basis = scan_basis(profile, query);
    flame->total = totals[0];
    flame->nodes.count = flame->max_depth = 0;
    add_node(flame, profile, zoom, 0, totals[zoom]);

    /* By stack: whether it has a node, and one more than that node. */
    uint64_t *shown = bits_new(count);
    struct map places = {0};
    bits_put(shown, zoom, true);
    map_set(&places, zoom, 1);
    double least = min_share * (double)totals[zoom];
    for (uint32_t id = zoom + 1; id < count; id++) {
        if (!bits_has(shown, parent_in(&tree, id)) || !totals[id])
            continue;
        uint32_t parent = (uint32_t)map_get(&places, parent_in(&tree, id));
        number_grow(&flame->nodes.items[parent - 1].self, -totals[id]);
        if ((double)totals[id] >= least) {
            add_node(flame, profile, id, parent - 1, totals[id]);
            bits_put(shown, id, true);
            map_set(&places, id, (int64_t)flame->nodes.count);
        }
    }
    link_nodes(flame);
    map_free(&places);
    free(shown);
    free(tree.totals);
    free(tree.drawn_in);
}

void flame_query(struct flame *flame, const struct profile *profile, const struct query *query,
                 enum flame_weight weight, uint32_t zoom, double min_share)
{
    make_nodes(flame, weigh_tree(profile, query, weight), query, zoom, min_share);
}

void flame_query_folded(struct flame *flame, const struct profile *profile,
                        const struct query *query, enum flame_weight weight, uint32_t zoom,
                        double min_share)
{
    struct tree tree = weigh_tree(profile, query, weight);
    fold(&tree);
    make_nodes(flame, tree, query, zoom, min_share);
}

void flame_free(struct flame *flame)
{
    free(flame->nodes.items);
    *flame = (struct flame){0};
}

uint32_t flame_parent_stack(const struct profile *profile, uint32_t stack)
{
    return stack < profile->stacks.all.count ? model_stack(profile, stack)->parent : 0;
}
