#include "profile/model/slice.h"

#include <assert.h>
#include <stdlib.h>

#include "base/map.h"
#include "profile/model/model.h"

#define KNOWN_OWNERS 256
#define FEW_ENTRIES 48
#define FEW_BYTES 1024

struct owner {
    uint32_t process, thread;
};

struct known_owner {
    struct owner was, is;
};

struct entries {
    /* One with no `start` has changed its thread, so its bytes cannot be copied. */
    ARRAY(struct slice_entry) all;
    struct known_owner owners[KNOWN_OWNERS];
};

static void append_bytes(struct buffer *out, uint32_t process, const uint8_t *entry, size_t size)
{
    uint8_t *start = buffer_reserve(out, size + (size_t)2 * VARINT_MAX_SIZE);
    uint8_t *body = varint_write(varint_write(start, process), size);
    memcpy(body, entry, size);
    buffer_commit(out, (size_t)(body - start) + size);
}

static void append_entry(struct buffer *out, uint32_t process, const struct delta_entry *entry)
{
    int64_t any = 0;
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        any |= entry->values[metric];
    if (!any)
        return;
    uint8_t bytes[DELTA_ENTRY_MAX_SIZE];
    append_bytes(out, process, bytes, (size_t)(delta_write(bytes, entry) - bytes));
}

void slice_append(struct slice *slice, uint32_t process, const struct delta_entry *entry)
{
    assert(!slice->references);
    slice_release(slice->part);
    slice->part = NULL;
    append_entry(&slice->entries, process, entry);
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        number_grow(&slice->total.values[metric], entry->values[metric]);
}

static int compare_entries(const void *left, const void *right)
{
    const struct slice_entry *a = left, *b = right;
    if (a->stack != b->stack)
        return NUMBER_ORDER(a->stack, b->stack);
    if (a->process != b->process)
        return NUMBER_ORDER(a->process, b->process);
    return NUMBER_ORDER(a->thread, b->thread);
}

/* Whom an entry counts for from now on. */
static struct owner find_owner(const struct profile *profile, enum folding folding,
                               struct owner owner)
{
    const struct process *process =
        folding < FOLDING_PROCESSES ? profile_process(profile, owner.process) : NULL;
    if (!process)
        owner.process = 0;
    if (owner.thread && (!process || folding || !profile_thread(process, owner.thread)))
        owner.thread = THREAD_SHORT_LIVED;
    return owner;
}

static void gather(struct entries *entries, const struct profile *profile, enum folding folding,
                   struct slice_entry entry)
{
    struct owner owner = {entry.process, entry.thread};
    struct known_owner *known = &entries->owners[(owner.process * 3 + owner.thread) % KNOWN_OWNERS];
    if (known->was.process != owner.process || known->was.thread != owner.thread)
        *known = (struct known_owner){owner, find_owner(profile, folding, owner)};
    entry.process = known->is.process;
    if (entry.thread != known->is.thread)
        entry.start = NULL;
    entry.thread = known->is.thread;
    ARRAY_PUSH(entries->all, entry);
}

/* A merge sorts the few entries of one stack at a time, for which qsort is slow to start. */
static void sort_entries(struct slice_entry *all, size_t count)
{
    if (count > FEW_ENTRIES) {
        qsort(all, count, sizeof *all, compare_entries);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        struct slice_entry entry = all[i];
        size_t at = i;
        for (; at && compare_entries(&all[at - 1], &entry) > 0; at--)
            all[at] = all[at - 1];
        all[at] = entry;
    }
}

/* Writes the gathered entries in order, one for each stack and thread, and forgets them. */
static void combine(struct slice *slice, struct entries *entries)
{
    struct slice_entry *all = entries->all.items;
    size_t count = entries->all.count;
    sort_entries(all, count);
    for (size_t first = 0, next = 1; first < count; first = next++) {
        const struct slice_entry *entry = &all[first];
        while (next < count && compare_entries(entry, &all[next]) == 0)
            next++;
        if (next == first + 1 && entry->start) {
            append_bytes(&slice->entries, entry->process, entry->start,
                         (size_t)(entry->end - entry->start));
            continue;
        }
        struct delta_entry sum = {.stack = entry->stack, .thread = entry->thread};
        for (size_t i = first; i < next; i++)
            slice_add_entry(&all[i], sum.values);
        append_entry(&slice->entries, entry->process, &sum);
    }
    entries->all.count = 0;
}

static struct slice *start_like(const struct slice *model, size_t size)
{
    struct slice *slice = alloc_zeroed(1, sizeof *slice);
    *slice = *model;
    slice->references = 1;
    slice->owners = (struct buffer){0};
    slice->part = NULL;
    /* Not zeroed, so that only the part that is used takes memory. */
    slice->entries =
        (struct buffer){.storage = alloc_resize(NULL, size + 64, 1), .capacity = size + 64};
    return slice;
}

/* One entry for each stack, process and thread, in that order. Merging relies on it. */
__attribute__((unused)) static bool is_sorted(const struct slice *slice)
{
    struct span bytes = buffer_span(&slice->entries);
    struct slice_entry last = {.end = bytes.data};
    while (last.end < bytes.data + bytes.size) {
        struct slice_entry entry = slice_read(last.end);
        if (last.start && compare_entries(&last, &entry) >= 0)
            return false;
        last = entry;
    }
    return last.end == bytes.data + bytes.size;
}

static struct slice *finish(struct slice *slice, struct entries *entries)
{
    struct buffer *bytes = &slice->entries;
    bytes->storage = alloc_resize(bytes->storage, bytes->end, 1);
    bytes->capacity = bytes->end;
    free(entries->all.items);
    assert(is_sorted(slice));
    return slice;
}

struct slice *slice_seal(const struct profile *profile, const struct slice *open)
{
    struct span bytes = buffer_span(&open->entries);
    struct slice *slice = start_like(open, bytes.size);
    struct entries entries = {0};
    for (const uint8_t *at = bytes.data; at < bytes.data + bytes.size;) {
        struct slice_entry entry = slice_read(at);
        gather(&entries, profile, FOLDING_NONE, entry);
        at = entry.end;
    }
    combine(slice, &entries);
    return finish(slice, &entries);
}

struct reader {
    const uint8_t *end;
    /* Its stack is UINT32_MAX after the last. */
    struct slice_entry entry;
};

static void advance(struct reader *reader)
{
    if (reader->entry.end < reader->end)
        reader->entry = slice_read(reader->entry.end);
    else
        reader->entry.stack = UINT32_MAX;
}

static struct reader start_reading(struct span bytes)
{
    struct reader reader = {.end = bytes.data + bytes.size, .entry.end = bytes.data};
    advance(&reader);
    return reader;
}

struct slice *slice_merge(const struct profile *profile, const struct slice *a,
                          const struct slice *b, enum folding folding)
{
    /* What was folded cannot be told apart again. */
    assert(folding >= a->folding && (!b || folding >= b->folding));
    assert(a->references && (!b || b->references));
    struct span first = buffer_span(&a->entries);
    struct span second = b ? buffer_span(&b->entries) : span_of("");
    struct slice *slice = start_like(a, first.size + second.size);
    slice->folding = folding;
    if (b) {
        slice->start_ns = number_min(a->start_ns, b->start_ns);
        slice->end_ns = number_max(a->end_ns, b->end_ns);
        cost_add(&slice->total, &b->total);
    }
    struct reader readers[] = {start_reading(first), start_reading(second)};
    struct entries entries = {0};
    for (;;) {
        uint32_t stack = (uint32_t)number_min(readers[0].entry.stack, readers[1].entry.stack);
        if (stack == UINT32_MAX)
            return finish(slice, &entries);
        for (size_t i = 0; i < COUNT_OF(readers); i++)
            for (; readers[i].entry.stack == stack; advance(&readers[i]))
                gather(&entries, profile, folding, readers[i].entry);
        combine(slice, &entries);
    }
}

static struct buffer sum_by_owner(struct span bytes)
{
    struct owned {
        uint32_t process;
        struct delta_entry sum;
    };
    ARRAY(struct owned) owners = {0};
    struct map places = {0};
    /* Only for clang-tidy, which cannot tell that the map is as empty as the array. */
    ARRAY_RESERVE(owners, 1);
    for (struct slice_entry entry = {.end = bytes.data}; entry.end < bytes.data + bytes.size;) {
        entry = slice_read(entry.end);
        uint64_t key = (uint64_t)entry.process << 32 | entry.thread;
        size_t place = (size_t)map_get(&places, key);
        if (!place) {
            ARRAY_PUSH(owners, (struct owned){entry.process, {.thread = entry.thread}});
            place = owners.count;
            map_set(&places, key, (int64_t)place);
        }
        slice_add_entry(&entry, owners.items[place - 1].sum.values);
    }
    struct buffer sums = {0};
    for (size_t i = 0; i < owners.count; i++)
        append_entry(&sums, owners.items[i].process, &owners.items[i].sum);
    free(owners.items);
    map_free(&places);
    return sums;
}

struct span slice_by_owner(const struct slice *slice)
{
    struct span entries = buffer_span(&slice->entries);
    if (!slice->references || entries.size < FEW_BYTES)
        return entries;
    if (!slice->owners.storage)
        ((struct slice *)slice)->owners = sum_by_owner(entries);
    return buffer_span(&slice->owners);
}

static struct slice *pick_out(const struct profile *profile, struct span bytes, uint32_t label)
{
    struct slice *part = alloc_zeroed(1, sizeof *part);
    *part = (struct slice){.references = 1, .label = label};
    uint32_t last_path = 0;
    bool inside = false;
    for (const uint8_t *at = bytes.data; at < bytes.data + bytes.size;) {
        struct slice_entry entry = slice_read(at);
        uint32_t path = model_label_path(profile, entry.stack);
        if (path != last_path)
            inside = labels_on_path(&profile->labels, path, label);
        if (inside) {
            buffer_append(&part->entries, (struct span){at, (size_t)(entry.end - at)});
            slice_add_entry(&entry, part->total.values);
        }
        last_path = path;
        at = entry.end;
    }
    return part;
}

const struct slice *slice_of_label(const struct profile *profile, const struct slice *slice,
                                   uint32_t label)
{
    if (!slice->part || slice->part->label != label) {
        slice_release(slice->part);
        ((struct slice *)slice)->part = pick_out(profile, buffer_span(&slice->entries), label);
    }
    return slice->part;
}

void slice_release(struct slice *slice)
{
    assert(!slice || slice->references);
    if (slice && --slice->references == 0) {
        buffer_free(&slice->entries);
        buffer_free(&slice->owners);
        slice_release(slice->part);
        free(slice);
    }
}
