#include "profile/query/pairing.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/map.h"
#include "profile/query/labels.h"
#include "profile/query/statements.h"

/* A row that looks for its partner. */
struct item {
    const struct row *row;
    int side;
    /* The same on both sides for the same file. */
    int64_t file;
    char *text, *key;
    bool paired;
};

struct items {
    ARRAY(struct item) all;
};

/* The end of a file's path, which grows by a folder at a time. */
struct tail {
    /* The file's index in its table. */
    size_t file;
    const char *path, *start;
    uint64_t hash;
    /* Nothing is left to add, not even the empty name before a first slash. */
    bool whole;
};

typedef ARRAY(struct tail) tails;

/* Lengthens each tail. Returns, by hash, one more than the index of the first file that has it. */
static struct map grow_tails(tails *side)
{
    struct map firsts = {0};
    for (size_t i = side->count; i-- > 0;) {
        struct tail *tail = &side->items[i];
        const char *slash = memrchr(tail->path, '/', (size_t)(tail->start - tail->path));
        const char *start = slash ? slash : tail->path;
        struct span name = {(const uint8_t *)start, (size_t)(tail->start - start)};
        tail->hash = hash_word(tail->hash + hash_span(name) + 1);
        tail->start = start;
        tail->whole = !slash;
        map_set(&firsts, tail->hash, (int64_t)tail->file + 1);
    }
    return firsts;
}

/* Keeps the tails that the other side has too, since no others can match once they are longer. */
static void keep_shared_tails(tails *side, const struct map *others, size_t *closest)
{
    size_t kept = 0;
    for (size_t i = 0; i < side->count; i++) {
        struct tail tail = side->items[i];
        size_t other = (size_t)map_get(others, tail.hash);
        if (other)
            closest[tail.file] = other;
        if (other && !tail.whole)
            side->items[kept++] = tail;
    }
    side->count = kept;
}

/* Gives each file the first one on the other side that shares most of the end of its path: one more
 * than its index, or 0 if none has its name. Each path is read once. */
static void find_closest(const struct table files[2], size_t *closest[2])
{
    tails sides[2] = {0};
    for (int side = 0; side < 2; side++) {
        closest[side] = alloc_zeroed(files[side].count, sizeof(size_t));
        for (size_t i = 0; i < files[side].count; i++) {
            const char *path = files[side].rows[i]->place.file;
            ARRAY_PUSH(sides[side],
                       (struct tail){.file = i, .path = path, .start = path + strlen(path)});
        }
    }
    while (sides[0].count && sides[1].count) {
        struct map firsts[] = {grow_tails(&sides[0]), grow_tails(&sides[1])};
        for (int side = 0; side < 2; side++) {
            keep_shared_tails(&sides[side], &firsts[!side], closest[side]);
            map_free(&firsts[!side]);
        }
    }
    free(sides[0].items);
    free(sides[1].items);
}

/* Gives the later id for each earlier file, even when the checkout has moved. */
static struct map match_files(const struct table files[2])
{
    struct map matches = {0}, taken = {0};
    size_t *closest[2];
    find_closest(files, closest);
    for (size_t i = 0; i < files[0].count; i++) {
        size_t later = closest[0][i];
        if (later && closest[1][later - 1] == i + 1) {
            map_set(&matches, files[0].rows[i]->id, files[1].rows[later - 1]->id);
            map_set(&taken, files[1].rows[later - 1]->id, 1);
        }
    }
    free(closest[0]);
    free(closest[1]);
    /* The one file of yours that each side has left has been renamed. */
    uint32_t left[2] = {0}, counts[2] = {0};
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < files[side].count; i++) {
            const struct row *file = files[side].rows[i];
            if (file->place.yours && !map_get(side ? &taken : &matches, file->id)) {
                left[side] = file->id;
                counts[side]++;
            }
        }
    }
    if (counts[0] == 1 && counts[1] == 1)
        map_set(&matches, left[0], left[1]);
    map_free(&taken);
    return matches;
}

static int compare_items(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    int order = NUMBER_ORDER(a->file, b->file);
    order = order ? order : strcmp(a->key ? a->key : "", b->key ? b->key : "");
    order = order ? order : a->side - b->side;
    return order ? order : NUMBER_ORDER(a->row->place.line, b->row->place.line);
}

enum match_key {
    SAME_FUNCTION_AND_TEXT,
    SAME_TEXT,
    SAME_FUNCTION_AND_NUMBER,
    SAME_FUNCTION,
};

static void sort_by(struct items *items, enum match_key match_key)
{
    for (size_t i = 0; i < items->all.count; i++) {
        struct item *item = &items->all.items[i];
        const struct place *place = &item->row->place;
        bool by_text = match_key <= SAME_TEXT;
        free(item->key);
        item->key = by_text && !*item->text
                        ? NULL
                        : alloc_format("%s\n%s\n%u", match_key == SAME_TEXT ? "" : place->function,
                                       by_text ? item->text : "",
                                       match_key == SAME_FUNCTION_AND_NUMBER ? place->line : 0);
    }
    if (items->all.count)
        qsort(items->all.items, items->all.count, sizeof(struct item), compare_items);
}

/* The end of the run of like items from `first`; `*middle` is where its later side starts. */
static size_t run_end(const struct items *items, size_t first, size_t *middle)
{
    const struct item *all = items->all.items;
    size_t end = first + 1;
    while (end < items->all.count && all[first].key && all[end].key &&
           all[end].file == all[first].file && strcmp(all[end].key, all[first].key) == 0)
        end++;
    for (*middle = first; *middle < end && all[*middle].side == 0;)
        (*middle)++;
    return end;
}

static void add_to_function(struct row *sum, const struct item *items, size_t count)
{
    sum->place = items[0].row->place;
    for (size_t i = 0; i < count; i++)
        cost_add(&sum->cost, &items[i].row->cost);
}

static void pair_functions(struct pairing *pairing, struct items *items)
{
    struct row *next[2];
    for (int side = 0; side < 2; side++)
        next[side] = pairing->function_rows[side] =
            alloc_zeroed(pairing->tables[side].count, sizeof(struct row));
    sort_by(items, SAME_FUNCTION);
    for (size_t first = 0, middle, end; first < items->all.count; first = end) {
        end = run_end(items, first, &middle);
        const size_t borders[] = {first, middle, end};
        struct pair pair = {0};
        for (int side = 0; side < 2; side++) {
            if (borders[side] == borders[side + 1])
                continue;
            add_to_function(next[side], &items->all.items[borders[side]],
                            borders[side + 1] - borders[side]);
            pair.sides[side] = next[side]++;
        }
        ARRAY_PUSH(pairing->functions, pair);
    }
}

static void free_item(struct item *item)
{
    free(item->text);
    free(item->key);
}

/* Pairs like lines in order, and leaves the rest in `items`. A function's only unmatched line on
 * each side has been edited. */
static void pair_lines(struct pairing *pairing, struct items *items, enum match_key match_key)
{
    sort_by(items, match_key);
    struct item *all = items->all.items;
    for (size_t first = 0, middle, end; first < items->all.count; first = end) {
        end = run_end(items, first, &middle);
        if (match_key == SAME_FUNCTION && end - first != 2)
            continue;
        for (size_t old = first, new = middle; old < middle &&new < end; old++, new ++) {
            if (match_key == SAME_FUNCTION_AND_NUMBER && *all[old].text && *all[new].text)
                continue;
            all[old].paired = all[new].paired = true;
            ARRAY_PUSH(pairing->lines, (struct pair){{all[old].row, all[new].row}});
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < items->all.count; i++) {
        if (all[i].paired)
            free_item(&all[i]);
        else
            all[kept++] = all[i];
    }
    items->all.count = kept;
}

static struct items list_items(const struct pairing *pairing, struct profile *const profiles[2],
                               const struct map *file_matches)
{
    struct items items = {0};
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < pairing->tables[side].count; i++) {
            const struct row *row = pairing->tables[side].rows[i];
            int64_t id = row->place.file_id,
                    match = side ? id : map_get(file_matches, (uint64_t)id);
            ARRAY_PUSH(items.all,
                       (struct item){.row = row, .side = side, .file = match ? match : -id});
        }
    }
    if (items.all.count)
        qsort(items.all.items, items.all.count, sizeof(struct item), compare_items);
    struct statements statements[2] = {{.profile = profiles[0]}, {.profile = profiles[1]}};
    for (size_t i = 0; i < items.all.count; i++) {
        struct item *item = &items.all.items[i];
        item->text =
            alloc_text(span_of(statements_get(&statements[item->side], &item->row->place)));
    }
    statements_free(&statements[0]);
    statements_free(&statements[1]);
    return items;
}

static int compare_labels(const void *left, const void *right)
{
    const struct place *a = &((const struct row *)left)->place;
    const struct place *b = &((const struct row *)right)->place;
    int order = strcmp(a->file, b->file);
    return order ? order : strcmp(a->function, b->function);
}

/* In order of kind and name. */
static struct row *list_labels(const struct profile *profile, size_t *count)
{
    struct label_table table = {0};
    struct query query = query_default(profile);
    labels_query(&table, profile, &query, LABEL_TIME);
    struct row *rows = alloc_zeroed(table.count, sizeof *rows);
    for (size_t i = 0; i < table.count; i++) {
        struct label_name label = table.rows[i]->label;
        rows[i].place =
            (struct place){.kind = FRAME_LABEL, .file = label.kind, .function = label.name};
        rows[i].cost = table.rows[i]->cost;
    }
    qsort(rows, table.count, sizeof *rows, compare_labels);
    *count = table.count;
    labels_table_free(&table);
    return rows;
}

static void pair_labels(struct pairing *pairing, struct profile *const profiles[2])
{
    size_t left[2];
    const struct row *next[2];
    for (int side = 0; side < 2; side++)
        next[side] = pairing->label_rows[side] = list_labels(profiles[side], &left[side]);
    while (left[0] || left[1]) {
        int order = !left[1] ? -1 : !left[0] ? 1 : compare_labels(next[0], next[1]);
        struct pair pair = {0};
        for (int side = 0; side < 2; side++) {
            if (side ? order < 0 : order > 0)
                continue;
            pair.sides[side] = next[side]++;
            left[side]--;
        }
        ARRAY_PUSH(pairing->labels, pair);
    }
}

void pairing_make(struct pairing *pairing, struct profile *before, struct profile *after)
{
    struct profile *const profiles[] = {before, after};
    struct table files[2] = {0};
    *pairing = (struct pairing){0};
    for (int side = 0; side < 2; side++) {
        struct query query = query_default(profiles[side]);
        query.awaiting =
            profile_run(before).measured & profile_run(after).measured & MEASURED_TASKS;
        table_query(&pairing->tables[side], profiles[side], &query, TABLE_LINES);
        table_query(&files[side], profiles[side], &query, TABLE_FILES);
    }
    if (profile_label_count(before) && profile_label_count(after))
        pair_labels(pairing, profiles);
    struct map file_matches = match_files(files);
    struct items items = list_items(pairing, profiles, &file_matches);
    pair_functions(pairing, &items);
    for (int match_key = 0; match_key <= SAME_FUNCTION; match_key++)
        pair_lines(pairing, &items, match_key);
    for (size_t i = 0; i < items.all.count; i++) {
        struct pair pair = {0};
        pair.sides[items.all.items[i].side] = items.all.items[i].row;
        ARRAY_PUSH(pairing->lines, pair);
        free_item(&items.all.items[i]);
    }
    free(items.all.items);
    map_free(&file_matches);
    table_free(&files[0]);
    table_free(&files[1]);
}

void pairing_free(struct pairing *pairing)
{
    for (int side = 0; side < 2; side++) {
        table_free(&pairing->tables[side]);
        free(pairing->function_rows[side]);
        free(pairing->label_rows[side]);
    }
    free(pairing->lines.items);
    free(pairing->functions.items);
    free(pairing->labels.items);
}
