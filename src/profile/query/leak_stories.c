#include "profile/query/leak_stories.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "profile/model/model.h"
#include "profile/query/columns.h"

/* A type with less than this share of the largest one's bytes is not named. */
#define LEAST_TYPE_DIVISOR 50

static struct leak_story *story_for(struct leak_stories *stories, struct leak leak)
{
    for (size_t i = 0; i < stories->all.count; i++)
        if (leak_key(&stories->all.items[i].leak) == leak_key(&leak))
            return &stories->all.items[i];
    ARRAY_PUSH(stories->all,
               (struct leak_story){.leak = {.line_id = leak.line_id, .on_gpu = leak.on_gpu},
                                   .state = LEAK_STOPPED});
    return &stories->all.items[stories->all.count - 1];
}

static void add_entry(struct leak_story *story, const struct logged_leak *entry)
{
    if (entry->state > story->state)
        return;
    if (entry->state < story->state)
        *story = (struct leak_story){.state = entry->state};
    leak_add(&story->leak, &entry->leak);
    story->processes++;
    story->pid = entry->pid;
    for (size_t i = 0; i < entry->types.count; i++)
        object_types_add(&story->types, entry->types.items[i]);
}

static int compare_stories(const void *left, const void *right)
{
    const struct leak_story *a = left, *b = right;
    int order = NUMBER_ORDER(a->state, b->state);
    if (!order && a->state == LEAK_GROWING)
        order = NUMBER_ORDER(b->leak.bytes_per_s, a->leak.bytes_per_s);
    if (!order)
        order = NUMBER_ORDER(b->leak.grown_bytes, a->leak.grown_bytes);
    return order ? order : NUMBER_ORDER(leak_key(&a->leak), leak_key(&b->leak));
}

void leak_stories_query(struct leak_stories *stories, struct profile *profile,
                        const struct query *query)
{
    size_t count;
    const struct leak *current = leaks_query(profile, query, &count);
    const struct leak_log *log = &profile->leak_logs[query->scope];
    stories->all.count = stories->alarming = 0;
    for (size_t i = 0; i < log->all.count; i++)
        if (leaks_selects(query, &log->all.items[i]))
            add_entry(story_for(stories, log->all.items[i].leak), &log->all.items[i]);
    /* The log can be a moment behind, and an old file has none. */
    for (size_t i = 0; i < count; i++) {
        struct leak_story *story = story_for(stories, current[i]);
        if (!story->processes)
            *story = (struct leak_story){.leak = current[i], .state = LEAK_GROWING};
    }
    if (stories->all.count)
        qsort(stories->all.items, stories->all.count, sizeof *stories->all.items, compare_stories);
    for (size_t i = 0; i < stories->all.count; i++)
        stories->alarming += stories->all.items[i].state != LEAK_STOPPED;
}

struct leak_story leak_story_of_line(struct profile *profile, const struct query *query,
                                     uint32_t line_id, bool on_gpu)
{
    struct leak_stories stories = {0};
    leak_stories_query(&stories, profile, query);
    struct leak_story story =
        *story_for(&stories, (struct leak){.line_id = line_id, .on_gpu = on_gpu});
    free(stories.all.items);
    return story;
}

struct leak_text leak_story_course(const struct leak_story *story)
{
    struct leak_text words;
    struct cell grown = cell_bytes((double)story->leak.grown_bytes, false);
    if (story->state == LEAK_GROWING)
        snprintf(words.text, sizeof words.text, "%s/s (%.0f%%)",
                 cell_bytes(story->leak.bytes_per_s, true).text,
                 fmin(99, floor(100 * story->leak.likelihood)));
    else if (story->state == LEAK_STOPPED)
        snprintf(words.text, sizeof words.text, "grew %s, then stopped", grown.text);
    else if (story->processes == 1)
        snprintf(words.text, sizeof words.text, "grew %s, then process %" PRIu64 " ended",
                 grown.text, story->pid);
    else
        snprintf(words.text, sizeof words.text, "grew %s, then %zu processes ended", grown.text,
                 story->processes);
    return words;
}

/* To two digits, since it is an estimate, and in groups of three. */
static struct cell count_text(int64_t count)
{
    int64_t unit = 1;
    while (count / unit >= 100)
        unit *= 10;
    char digits[24];
    int length =
        snprintf(digits, sizeof digits, "%" PRId64, number_add(count, unit / 2) / unit * unit);
    struct cell cell = {0};
    for (int i = 0, at = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            cell.text[at++] = ',';
        cell.text[at++] = digits[i];
    }
    return cell;
}

struct leak_text leak_story_types(const struct leak_story *story, const struct profile *profile,
                                  size_t most)
{
    if (story->leak.on_gpu)
        return (struct leak_text){"GPU memory"};
    struct leak_text words = {"types unknown"};
    const struct object_type *types = story->types.items;
    for (size_t i = 0, at = 0; i < story->types.count && i < most && at < sizeof words.text; i++) {
        const char *name = code_text(&profile->code, types[i].name), *gap = i ? "; " : "";
        struct cell bytes = cell_bytes((double)types[i].bytes, false);
        size_t room = sizeof words.text - at;
        if (types[i].bytes < types[0].bytes / LEAST_TYPE_DIVISOR)
            break;
        if (types[i].count)
            at += (size_t)snprintf(words.text + at, room, "%s%s %s, %s", gap,
                                   count_text(types[i].count).text,
                                   strcmp(name, "bytes") == 0 ? "bytes objects" : name, bytes.text);
        else
            at += (size_t)snprintf(words.text + at, room, "%s%s of %s", gap, bytes.text,
                                   strcmp(name, TYPE_NAME_NATIVE) == 0 ? "native memory"
                                                                       : "unknown type");
    }
    return words;
}
