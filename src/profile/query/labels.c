#include "profile/query/labels.h"

#include <stdlib.h>

#include "profile/query/scan.h"
#include "profile/query/sums.h"

/* What is known of a label while the table is built. */
struct tree_node {
    /* NULL for one with no cost. */
    struct label_row *row;
    /* The path on which it took the most time. */
    uint32_t path;
    int64_t path_time;
    /* Label ids. */
    uint32_t parent, first_child, next_sibling;
};

struct builder {
    const struct profile *profile;
    struct label_table *table;
    /* By label id. */
    struct tree_node *nodes;
};

static struct cost *cost_of(struct builder *builder, uint32_t label)
{
    struct tree_node *node = &builder->nodes[label];
    if (!node->row) {
        node->row = &builder->table->storage[builder->table->count++];
        *node->row =
            (struct label_row){.id = label, .label = profile_label(builder->profile, label)};
    }
    return &node->row->cost;
}

/* Calls are a label's own. All else also counts for the labels further out. */
static void pass_outward(struct frame_sums *sums, const struct labels *labels)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        int64_t *values = METRIC_BIT(metric) & METRICS_CALLS ? NULL : sums->of_metric[metric];
        for (size_t path = labels->paths.count - 1; values && path; path--)
            number_grow(&values[labels->paths.items[path].parent], values[path]);
    }
}

/* In a part of the run, a label that did nothing is listed only if it holds enough to show. */
static bool is_listed(const struct cost *cost, bool whole_run)
{
    uint64_t standing = whole_run ? 0 : METRICS_LEVELS | METRICS_AT_PEAK;
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (cost->values[metric] && !(METRIC_BIT(metric) & standing))
            return true;
    return (double)number_max(cost->values[METRIC_RESIDENT], cost->values[METRIC_GPU_LIVE]) >=
           BYTES_PER_MB;
}

static void add_paths(struct builder *builder, const struct query *query)
{
    const struct labels *labels = &builder->profile->labels;
    struct scan scan = scan_start(builder->profile, query);
    struct frame_sums sums = sums_by_label_path(&scan);
    pass_outward(&sums, labels);
    for (uint32_t path = 1; path < labels->paths.count; path++) {
        struct cost cost;
        int64_t any = 0;
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            any |= cost.values[metric] = sums.of_metric[metric] ? sums.of_metric[metric][path] : 0;
        if (!any || (query->label && !labels_on_path(labels, path, query->label)))
            continue;
        uint32_t label = labels->paths.items[path].label;
        struct tree_node *node = &builder->nodes[label];
        cost_add(cost_of(builder, label), &cost);
        if (!node->path || label_time(&cost) > node->path_time) {
            node->path = path;
            node->path_time = label_time(&cost);
        }
    }
    sums_free_frames(&sums);
    for (size_t id = 1; id < labels->all.count; id++) {
        struct tree_node *node = &builder->nodes[id];
        if (node->row && !is_listed(&node->row->cost, scan_is_whole_run(&scan)))
            node->row = NULL;
    }
}

/* A parent took at least as long as its child and stood further out, so there is no ring. A label
 * that has outgrown its usual parent, by also running elsewhere, goes further up. */
static bool may_hold(const struct builder *builder, uint32_t outer_id, uint32_t inner_id)
{
    const struct labels *labels = &builder->profile->labels;
    const struct tree_node *outer = &builder->nodes[outer_id];
    const struct tree_node *inner = &builder->nodes[inner_id];
    if (!outer->row || labels->all.items[outer_id].group != labels->all.items[inner_id].group)
        return false;
    int order = NUMBER_ORDER(label_time(&outer->row->cost), label_time(&inner->row->cost));
    return order ? order > 0
                 : labels->paths.items[outer->path].depth < labels->paths.items[inner->path].depth;
}

static void find_parents(struct builder *builder)
{
    const struct labels *labels = &builder->profile->labels;
    for (uint32_t id = 1; id < labels->all.count; id++) {
        struct tree_node *node = &builder->nodes[id];
        uint32_t path = node->row ? labels->paths.items[node->path].parent : 0;
        while (path && !may_hold(builder, labels->paths.items[path].label, id))
            path = labels->paths.items[path].parent;
        node->parent = labels->paths.items[path].label;
    }
}

/* Its figures are sums over processes, so they belong to one only if there was no other. */
static void add_stated(struct builder *builder, const struct query *query)
{
    const struct labels *labels = &builder->profile->labels;
    if (query->thread || (query->process && builder->profile->processes.last_id > 1))
        return;
    for (uint32_t id = 1; id < labels->all.count; id++) {
        const struct known_label *label = &labels->all.items[id];
        if (!label->stated)
            continue;
        *cost_of(builder, id) = *label->stated;
        if (builder->nodes[label->stated_parent].row && label->stated_parent < id)
            builder->nodes[id].parent = label->stated_parent;
    }
}

/* Kinds that this version does not know are named by the user, so they come early. */
static uint32_t rank_of(uint32_t group)
{
    return group == LABEL_IMPORT ? UINT32_MAX : group == LABEL_TEMPLATE ? UINT32_MAX - 1 : group;
}

struct ranked_label {
    uint32_t rank, id;
    double key;
    int64_t time;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked_label *a = left, *b = right;
    if (a->rank != b->rank)
        return NUMBER_ORDER(a->rank, b->rank);
    if (a->key != b->key)
        return NUMBER_ORDER(b->key, a->key);
    return a->time != b->time ? NUMBER_ORDER(b->time, a->time) : NUMBER_ORDER(a->id, b->id);
}

/* Node 0 is the parent of all that have none. */
static void link_children(struct builder *builder)
{
    const struct labels *labels = &builder->profile->labels;
    const struct label_column *column = label_column_get(builder->table->order);
    struct ranked_label *ranked = alloc_resize(NULL, labels->all.count, sizeof *ranked);
    size_t count = 0;
    for (uint32_t id = 1; id < labels->all.count; id++) {
        const struct label_row *row = builder->nodes[id].row;
        if (row)
            ranked[count++] =
                (struct ranked_label){rank_of(labels->all.items[id].group), id,
                                      column->value(&row->cost), label_time(&row->cost)};
    }
    qsort(ranked, count, sizeof *ranked, compare_ranked);
    while (count--) {
        struct tree_node *node = &builder->nodes[ranked[count].id];
        node->next_sibling = builder->nodes[node->parent].first_child;
        builder->nodes[node->parent].first_child = ranked[count].id;
    }
    free(ranked);
}

static void append_row(struct label_table *table, struct label_row *row, uint32_t group)
{
    size_t sections = table->sections.count;
    if (!sections || table->sections.items[sections - 1].group != group)
        ARRAY_PUSH(table->sections, (struct label_section){.kind = row->label.kind,
                                                           .group = group,
                                                           .rows = &table->rows[table->count]});
    table->sections.items[table->sections.count - 1].count++;
    table->rows[table->count++] = row;
}

static void list_in_tree_order(struct builder *builder)
{
    const struct tree_node *nodes = builder->nodes;
    struct label_table *table = builder->table;
    table->rows = alloc_resize(NULL, table->count + 1, sizeof(struct label_row *));
    table->count = 0;
    for (uint32_t id = nodes[0].first_child; id;) {
        struct label_row *row = nodes[id].row;
        row->parent = nodes[nodes[id].parent].row;
        row->depth = row->parent ? row->parent->depth + 1 : 0;
        append_row(table, row, builder->profile->labels.all.items[id].group);
        if (nodes[id].first_child) {
            id = nodes[id].first_child;
            continue;
        }
        while (id && !nodes[id].next_sibling)
            id = nodes[id].parent;
        id = nodes[id].next_sibling;
    }
}

void labels_query(struct label_table *table, const struct profile *profile,
                  const struct query *query, enum label_column_id order)
{
    size_t count = profile->labels.all.count;
    labels_table_free(table);
    table->order = order;
    table->basis = scan_basis(profile, query);
    table->storage = alloc_resize(NULL, count, sizeof *table->storage);
    struct builder builder = {profile, table, alloc_zeroed(count, sizeof *builder.nodes)};
    if (profile->totals_only) {
        add_stated(&builder, query);
    } else if (count > 1) {
        add_paths(&builder, query);
        find_parents(&builder);
    }
    link_children(&builder);
    list_in_tree_order(&builder);
    free(builder.nodes);
}

void labels_table_free(struct label_table *table)
{
    free(table->sections.items);
    free((void *)table->rows);
    free(table->storage);
    *table = (struct label_table){0};
}
