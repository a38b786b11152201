#include "report/dump_rows.h"

#include <stdlib.h>

#include "base/calendar.h"
#include "base/json_text.h"
#include "profile/model/scope.h"
#include "report/page.h"

#define DUMP_FORMAT "pytop-dump"
#define DUMP_VERSION 1
/* Tasks can be many thousands; the JSON has all their names. */
#define MAX_TASK_NAMES 20

enum {
    OWNER_INDENT = 2,
    FRAME_INDENT = 4,
    VALUE_INDENT = 8,
};

/* Threads or tasks with the same stack. */
struct group {
    json_t *members;
    int urgency;
    size_t order;
};

/* Takes `text`. */
static void add(struct dump_rows *rows, enum dump_row_kind kind, int indent, char *text,
                const json_t *place)
{
    ARRAY_PUSH(rows->all, (struct dump_row){kind, indent, text, place});
}

/* Takes `more`. */
static void extend(struct dump_rows *rows, char *more)
{
    char **text = &rows->all.items[rows->all.count - 1].text;
    size_t size = strlen(*text);
    *text = alloc_resize(*text, size + strlen(more) + 1, 1);
    memcpy(*text + size, more, strlen(more) + 1);
    free(more);
}

static char *where(const json_t *place)
{
    return page_where(&(struct place){.file = json_text_at(place, "file"),
                                      .line = (uint32_t)json_integer_at(place, "line")});
}

static void extend_by_place(struct dump_rows *rows, const char *before, const json_t *place)
{
    extend(rows, alloc_format("%s", before));
    extend(rows, where(place));
}

static char *name_thread(const json_t *thread)
{
    return alloc_format("%s (%d)", json_text_at(thread, "name"),
                        (int)json_integer_at(thread, "tid"));
}

static const json_t *find_thread(const json_t *threads, const json_t *tid)
{
    for (size_t i = 0; i < json_array_size(threads); i++)
        if (json_equal(json_object_get(json_array_get(threads, i), "tid"), tid))
            return json_array_get(threads, i);
    return NULL;
}

static void add_link(struct dump_rows *rows, const json_t *threads, const json_t *thread)
{
    const json_t *lock = json_object_get(thread, "lock");
    const json_t *wanted = json_object_get(lock, "wanted_at"),
                 *taken = json_object_get(lock, "taken_at");
    const json_t *owner = find_thread(threads, json_object_get(lock, "owner"));
    add(rows, DUMP_ROW_ALARM, FRAME_INDENT, name_thread(thread), wanted);
    if (strcmp(json_text_at(lock, "kind"), "join") == 0) {
        extend(rows, alloc_format(" joins "));
        extend(rows, name_thread(owner));
        extend_by_place(rows, " at ", wanted);
        return;
    }
    extend(rows, alloc_format(" wants %s", json_text_at(lock, "name")));
    extend_by_place(rows, " at ", wanted);
    extend(rows, alloc_format(", which "));
    extend(rows, owner == thread ? alloc_format("it") : name_thread(owner));
    if (json_is_object(taken))
        extend_by_place(rows, " took at ", taken);
    else
        extend(rows, alloc_format(" holds; the line that took it is unknown"));
}

static void add_hangs(struct dump_rows *rows, const json_t *process)
{
    const json_t *threads = json_object_get(process, "threads");
    const json_t *rings = json_object_get(process, "deadlocks");
    for (size_t i = 0; i < json_array_size(rings); i++) {
        const json_t *ring = json_array_get(rings, i);
        size_t count = json_array_size(ring);
        add(rows, DUMP_ROW_ALARM, OWNER_INDENT,
            alloc_format("! Deadlock of %zu thread%s:", count, count == 1 ? "" : "s"), NULL);
        for (size_t j = 0; j < count; j++)
            add_link(rows, threads, find_thread(threads, json_array_get(ring, j)));
    }
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *thread = json_array_get(threads, i),
                     *place = json_object_get(thread, "stuck_in_c");
        if (!place)
            continue;
        add(rows, DUMP_ROW_ALARM, OWNER_INDENT, alloc_format("! "), place);
        extend(rows, name_thread(thread));
        extend_by_place(rows, " is stuck in C and holds the GIL, at ", place);
    }
}

static bool is_in_ring(const json_t *process, const json_t *thread)
{
    const json_t *rings = json_object_get(process, "deadlocks");
    for (size_t i = 0; i < json_array_size(rings); i++) {
        const json_t *ring = json_array_get(rings, i);
        for (size_t j = 0; j < json_array_size(ring); j++)
            if (json_equal(json_array_get(ring, j), json_object_get(thread, "tid")))
                return true;
    }
    return false;
}

static bool is_own(const json_t *frame)
{
    const char *file = json_text_at(frame, "file");
    return !json_true_at(frame, "native") && !scope_is_installed(file) &&
           strncmp(file, "<frozen ", strlen("<frozen ")) != 0;
}

/* What is hung comes first, and last what has no line of the user's, as a pool's idle workers. */
static int urgency_of(const json_t *process, const json_t *member)
{
    const json_t *frames = json_object_get(member, "frames");
    if (is_in_ring(process, member) || json_object_get(member, "stuck_in_c"))
        return 4;
    if (json_object_get(member, "lock"))
        return 3;
    for (size_t i = 0; i < json_array_size(frames); i++)
        if (is_own(json_array_get(frames, i)))
            return 2;
    return json_array_size(frames) > 0;
}

static char *state_of(const json_t *process, const json_t *member)
{
    const char *waits_for = json_text_at(member, "waits_for"),
               *state = json_text_at(member, "state");
    const json_t *taken = json_object_get(json_object_get(member, "lock"), "taken_at");
    char *place = where(taken);
    char *text = alloc_format(
        "%s%s%s%s%s%s%s%s", is_in_ring(process, member) ? "deadlocked, " : "",
        json_true_at(member, "blocked_by_deadlock") ? "blocked by the deadlock, " : "",
        *waits_for ? "waits for " : "", *waits_for ? waits_for : state,
        json_is_object(taken) ? ", taken at " : "", json_is_object(taken) ? place : "",
        json_true_at(member, "holds_gil") ? ", holds the GIL" : "",
        json_true_at(member, "moved") ? " (its stack moved while it was read, and may be wrong)"
                                      : "");
    free(place);
    return text;
}

static void extend_by_time(struct dump_rows *rows, const json_t *member)
{
    double seconds = json_number_value(json_object_get(member, "waited_s"));
    if (seconds > 0)
        extend(rows, alloc_format("on this line for %s%s",
                                  json_true_at(member, "waited_before_watching") ? "over " : "",
                                  cell_duration(number_from_double(seconds * NS_PER_S)).text));
}

static char *name_member(const json_t *member, bool is_thread)
{
    return is_thread ? name_thread(member) : alloc_format("%s", json_text_at(member, "name"));
}

/* Of members that are in the same state. */
static void add_owners(struct dump_rows *rows, const json_t *members, const char *state)
{
    const json_t *first = json_array_get(members, 0);
    size_t count = json_array_size(members);
    bool are_threads = json_object_get(first, "tid");
    const char *noun = are_threads ? "thread" : "task";
    if (count == 1) {
        add(rows, DUMP_ROW_OWNER, OWNER_INDENT, alloc_format(are_threads ? "Thread " : "Task "),
            NULL);
        extend(rows, name_member(first, are_threads));
        extend(rows, alloc_format(": %s%s", state, json_object_get(first, "waited_s") ? ", " : ""));
        extend_by_time(rows, first);
        return;
    }
    add(rows, DUMP_ROW_OWNER, OWNER_INDENT, alloc_format("%zu %ss, each: %s", count, noun, state),
        NULL);
    add(rows, DUMP_ROW_PLAIN, FRAME_INDENT, alloc_format("%s", ""), NULL);
    size_t named = are_threads || count <= MAX_TASK_NAMES ? count : MAX_TASK_NAMES;
    for (size_t i = 0; i < named; i++) {
        const json_t *member = json_array_get(members, i);
        extend(rows, alloc_format(i ? ", " : "%s", ""));
        extend(rows, name_member(member, are_threads));
        extend(rows, alloc_format("%s", json_object_get(member, "waited_s") ? " " : ""));
        extend_by_time(rows, member);
    }
    if (named < count)
        extend(rows, alloc_format(" and %zu more", count - named));
}

static void add_frames(struct dump_rows *rows, const json_t *frames)
{
    for (size_t i = 0, same; i < json_array_size(frames); i += same) {
        json_t *frame = json_array_get(frames, i), *value;
        const char *name;
        for (same = 1; json_equal(frame, json_array_get(frames, i + same));)
            same++;
        add(rows, is_own(frame) ? DUMP_ROW_OWN_FRAME : DUMP_ROW_LIBRARY_FRAME, FRAME_INDENT,
            where(frame), frame);
        extend(rows, alloc_format(" %s", json_text_at(frame, "function")));
        if (same > 1)
            extend(rows, alloc_format(" (%zu times)", same));
        if (*json_text_at(frame, "source"))
            extend(rows, alloc_format(":  %s", json_text_at(frame, "source")));
        json_object_foreach(json_object_get(frame, "locals"), name, value)
        {
            add(rows, DUMP_ROW_VALUE, VALUE_INDENT,
                alloc_format("%s = %s", name, json_string_value(value) ?: ""), frame);
        }
    }
    if (!json_array_size(frames))
        add(rows, DUMP_ROW_LIBRARY_FRAME, FRAME_INDENT, alloc_format("(no Python frames)"), NULL);
}

/* Takes `key`. An object keeps its keys in the order of their coming. */
static void put_in_list(json_t *lists, char *key, json_t *member)
{
    if (!json_object_get(lists, key))
        json_object_set_new_nocheck(lists, key, json_array());
    json_array_append(json_object_get(lists, key), member);
    free(key);
}

static void add_group(struct dump_rows *rows, const json_t *process, const json_t *members)
{
    json_t *by_state = json_object(), *alike;
    const char *state;
    for (size_t i = 0; i < json_array_size(members); i++)
        put_in_list(by_state, state_of(process, json_array_get(members, i)),
                    json_array_get(members, i));
    add(rows, DUMP_ROW_PLAIN, 0, alloc_format("%s", ""), NULL);
    json_object_foreach(by_state, state, alike)
    {
        add_owners(rows, alike, state);
    }
    json_decref(by_state);
    add_frames(rows, json_object_get(json_array_get(members, 0), "frames"));
}

/* One that stands alone is likelier to be the trouble. */
static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return NUMBER_ORDER(b->urgency, a->urgency)
               ?: NUMBER_ORDER(json_array_size(a->members), json_array_size(b->members))
                      ?: NUMBER_ORDER(a->order, b->order);
}

static void add_groups(struct dump_rows *rows, const json_t *process, const json_t *members)
{
    json_t *by_stack = json_object(), *alike;
    const char *key;
    for (size_t i = 0; i < json_array_size(members); i++) {
        json_t *member = json_array_get(members, i);
        char *stack = json_dumps(json_object_get(member, "frames"), JSON_COMPACT);
        put_in_list(by_stack, stack ?: alloc_format("%s", ""), member);
    }
    struct group *groups = alloc_zeroed(json_object_size(by_stack) + 1, sizeof *groups);
    size_t count = 0;
    json_object_foreach(by_stack, key, alike)
    {
        groups[count] = (struct group){.members = alike, .order = count};
        for (size_t i = 0; i < json_array_size(alike); i++)
            groups[count].urgency = (int)number_max(groups[count].urgency,
                                                    urgency_of(process, json_array_get(alike, i)));
        count++;
    }
    qsort(groups, count, sizeof *groups, compare_groups);
    for (size_t i = 0; i < count; i++)
        add_group(rows, process, groups[i].members);
    free(groups);
    json_decref(by_stack);
}

static void add_process(struct dump_rows *rows, const json_t *process)
{
    const json_t *notes = json_object_get(process, "notes");
    if (rows->all.count)
        add(rows, DUMP_ROW_PLAIN, 0, alloc_format("%s", ""), NULL);
    add(rows, DUMP_ROW_PROCESS, 0,
        alloc_format("Process %d: ", (int)json_integer_at(process, "pid")), NULL);
    extend(rows, profile_short_title(json_text_at(process, "title")));
    if (json_object_get(process, "error"))
        add(rows, DUMP_ROW_ALARM, OWNER_INDENT,
            alloc_format("! %s", json_text_at(process, "error")), NULL);
    for (size_t i = 0; i < json_array_size(notes); i++)
        add(rows, DUMP_ROW_PLAIN, OWNER_INDENT,
            alloc_format("! %s", json_string_value(json_array_get(notes, i)) ?: ""), NULL);
    add_hangs(rows, process);
    add_groups(rows, process, json_object_get(process, "threads"));
    add_groups(rows, process, json_object_get(process, "tasks"));
}

static bool is_hung(const json_t *process)
{
    const json_t *threads = json_object_get(process, "threads");
    bool hung = json_array_size(json_object_get(process, "deadlocks")) > 0;
    for (size_t i = 0; i < json_array_size(threads); i++)
        hung |= json_object_get(json_array_get(threads, i), "stuck_in_c") != NULL;
    return hung;
}

void dump_rows_make(struct dump_rows *rows, const json_t *processes)
{
    for (int hung = 1; hung >= 0; hung--)
        for (size_t i = 0; i < json_array_size(processes); i++)
            if (is_hung(json_array_get(processes, i)) == hung)
                add_process(rows, json_array_get(processes, i));
}

void dump_rows_free(struct dump_rows *rows)
{
    for (size_t i = 0; i < rows->all.count; i++)
        free(rows->all.items[i].text);
    free(rows->all.items);
    *rows = (struct dump_rows){0};
}

bool dump_write_text(FILE *out, json_t *processes, int64_t time_ns,
                     const struct report_options *options)
{
    static const enum page_style styles[] = {
        [DUMP_ROW_PLAIN] = PAGE_PLAIN,     [DUMP_ROW_PROCESS] = PAGE_BOLD,
        [DUMP_ROW_ALARM] = PAGE_HOT,       [DUMP_ROW_OWNER] = PAGE_WARNING,
        [DUMP_ROW_OWN_FRAME] = PAGE_PLAIN, [DUMP_ROW_LIBRARY_FRAME] = PAGE_DIM,
        [DUMP_ROW_VALUE] = PAGE_GOOD,
    };
    /* A file's lines stay whole, for grep. */
    struct report_options whole = *options;
    whole.width = options->width ?: INT16_MAX;
    struct page page = {.out = out, .options = &whole};
    struct dump_rows rows = {0};
    dump_rows_make(&rows, processes);
    page_add(&page, "pytop: dump at %s, innermost frames first",
             calendar_format(time_ns, CALENDAR_ZONED).text);
    page_end_line(&page, PAGE_DIM);
    for (size_t i = 0; i < rows.all.count; i++) {
        const struct dump_row *row = &rows.all.items[i];
        page_add(&page, "%*s%s", row->indent, "", row->text);
        page.wrap_indent = row->indent + OWNER_INDENT;
        bool wraps = dump_row_wraps(row) && *row->text;
        (wraps ? page_end_paragraph : page_end_line)(&page, styles[row->kind]);
    }
    dump_rows_free(&rows);
    return page_finish(&page);
}

bool dump_write_json(FILE *out, json_t *processes, int64_t time_ns)
{
    json_t *dump = json_pack("{ss si sf sO}", "format", DUMP_FORMAT, "version", DUMP_VERSION,
                             "unix_s", calendar_seconds(time_ns), "processes", processes);
    /* In one piece: json_dumpf makes a call for each token. */
    char *text = json_dumps(dump, JSON_REAL_PRECISION(15));
    bool written = text && fprintf(out, "%s\n", text) > 0;
    free(text);
    json_decref(dump);
    return written;
}
