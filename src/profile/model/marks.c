#include "profile/model/marks.h"

#include <stdlib.h>

#include "profile/model/ledger.h"
#include "profile/model/model.h"

#define MAX_MARKS_SIZE 16384
#define MAX_NAMED_PACKAGES 12

static void select_frames(struct profile *profile)
{
    struct code *code = &profile->code;
    for (size_t id = 1; id < code->files.count; id++)
        code->files.items[id].yours = false;
    for (size_t id = 1; id < code->frames.count; id++) {
        struct frame *frame = &code->frames.items[id];
        frame->yours = frame->key.kind == FRAME_PYTHON &&
                       scope_selects(&profile->options, code_text(code, frame->key.file_name),
                                     frame->key.origin);
        code->files.items[frame->file].yours |= frame->yours;
    }
}

/* What was known of a line's bytes stands, unless a stack has come to it or left it. */
static void recharge_stacks(struct profile *profile)
{
    struct line *lines = profile->code.lines.items;
    for (uint32_t id = 1; id < profile->stacks.all.count; id++) {
        uint32_t before = model_charged_line(profile, id, SCOPE_YOURS);
        stacks_recharge(profile, id);
        const uint32_t both[] = {before, model_charged_line(profile, id, SCOPE_YOURS)};
        for (size_t i = 0; both[0] != both[1] && i < COUNT_OF(both); i++)
            for (int kind = 0; both[i] && kind < LEDGER_KIND_COUNT; kind++)
                lines[both[i]].peak[kind][SCOPE_YOURS] = 0;
    }
}

static void replay_slice(struct profile *profile, const struct slice *slice)
{
    struct span entries = buffer_span(&slice->entries);
    struct line *lines = profile->code.lines.items;
    /* Only the whole of a slice shows a level that a line really had. */
    for (int pass = 0; pass < 2 && entries.size; pass++) {
        for (const uint8_t *at = entries.data; at < entries.data + entries.size;) {
            struct slice_entry entry = slice_read(at);
            at = entry.end;
            uint32_t id = slice_has_any(&entry, METRICS_HELD | METRIC_BIT(METRIC_GPU_LIVE))
                              ? model_charged_line(profile, entry.stack, SCOPE_YOURS)
                              : 0;
            for (int kind = 0; id && kind < LEDGER_KIND_COUNT; kind++) {
                int64_t *held = &lines[id].held[kind][SCOPE_YOURS];
                if (pass == 0)
                    number_grow(held, slice_sum(&entry, METRIC_BIT(ledger_metric(kind))));
                else
                    ledger_raise_peak(profile, kind, SCOPE_YOURS, id, *held);
            }
        }
    }
}

static void recount_bytes(struct profile *profile)
{
    for (size_t id = 1; id < profile->code.lines.count; id++) {
        struct line *line = &profile->code.lines.items[id];
        for (int kind = 0; kind < LEDGER_KIND_COUNT; kind++)
            line->held[kind][SCOPE_YOURS] = 0;
        if (line->peak_changed)
            profile->peaks_changed = line->peak_changed = profile->revision;
    }
    for (size_t i = 0; i < profile->history.slices.count; i++)
        replay_slice(profile, profile->history.slices.items[i]);
    replay_slice(profile, &profile->open);
}

/* They were found for other lines, so they are looked for again in the history. */
static void forget_leaks(struct profile *profile)
{
    struct leak_log *log = &profile->leak_logs[SCOPE_YOURS];
    log->all.count = 0;
    log->stated = false;
    log->dropped = log->changed = ++profile->revision;
    profile->leaks_reviewed = 0;
    profile->leaks_reviewed_ns = 0;
    for (size_t i = 0; i < profile->processes.members.count; i++)
        profile->processes.members.items[i]->leaks_are_final = false;
}

/* The scope's name ends with the marks. */
static size_t unmarked_name_size(const struct profile *profile)
{
    const char *marks = profile->options.marks;
    return strlen(profile->scope_names[SCOPE_YOURS]) - (marks ? strlen(marks) : 0);
}

static void set_marks(struct profile *profile, const char *marks)
{
    char **name = &profile->scope_names[SCOPE_YOURS];
    char *renamed = alloc_format("%.*s%s", (int)unmarked_name_size(profile), *name, marks);
    free(*name);
    *name = renamed;
    free((void *)profile->options.marks);
    profile->options.marks = alloc_format("%s", marks);
    if (profile->sums)
        profile->sums->release(profile->sums);
    profile->sums = NULL;
    profile->revision++;
    select_frames(profile);
    recharge_stacks(profile);
    recount_bytes(profile);
    forget_leaks(profile);
}

static char *marks_without(const char *marks, struct span package)
{
    struct buffer kept = {0};
    bool yours;
    for (struct span other; scope_next_mark(&marks, &other, &yours);)
        if (!span_equal(other, package))
            buffer_append(&kept, (struct span){other.data - 2, other.size + 2});
    char *text = alloc_text(buffer_span(&kept));
    buffer_free(&kept);
    return text;
}

bool marks_toggle(struct profile *profile, uint32_t file_id, bool yours)
{
    const struct code *code = &profile->code;
    const struct file *file = &code->files.items[file_id];
    const char *path = code_text(code, file->name);
    struct span package = scope_package_of(path);
    struct profile_options options = profile->options;
    char *others = marks_without(options.marks, package);
    options.marks = others;
    enum frame_origin origin =
        code->frames.items[code->lines.items[file->first_line].frame].key.origin;
    char *marks = scope_selects(&options, path, origin) == yours
                      ? alloc_format("%s", others)
                      : alloc_format("%s\n%c%.*s", others, yours ? '+' : '-', (int)package.size,
                                     package.data);
    bool fits = strlen(marks) <= MAX_MARKS_SIZE && !memchr(package.data, '\n', package.size);
    if (fits)
        set_marks(profile, marks);
    free(marks);
    free(others);
    return fits;
}

void marks_follow(struct profile *profile, struct span scope_name, char **followed)
{
    size_t size = unmarked_name_size(profile);
    if (profile->totals_only || scope_name.size < size || scope_name.size > size + MAX_MARKS_SIZE ||
        memcmp(scope_name.data, profile->scope_names[SCOPE_YOURS], size) != 0)
        return;
    char *marks = alloc_text((struct span){scope_name.data + size, scope_name.size - size});
    if ((!*marks || *marks == '\n') && strcmp(marks, *followed ? *followed : "") != 0) {
        set_marks(profile, marks);
        free(*followed);
        *followed = marks;
    } else {
        free(marks);
    }
}

static void append_list(struct buffer *text, const char *lead, const struct span *names,
                        size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer_append(text, span_of(i ? ", " : lead));
        buffer_append(text, names[i]);
    }
}

/* A viewer does not know the commands, so it goes by the frames. */
static void describe_installed(struct buffer *text, const struct code *code)
{
    struct span names[MAX_NAMED_PACKAGES];
    size_t count = 0;
    for (size_t id = 1; id < code->files.count && count < COUNT_OF(names); id++) {
        const struct file *file = &code->files.items[id];
        const char *path = code_text(code, file->name);
        const struct frame *frame = &code->frames.items[code->lines.items[file->first_line].frame];
        if (!frame->yours || frame->key.origin != ORIGIN_PROGRAM || !scope_is_installed(path))
            continue;
        size_t at = 0;
        names[count] = scope_package_of(path);
        while (!span_equal(names[at], names[count]))
            at++;
        count += at == count;
    }
    append_list(text, ", and the installed ", names, count);
}

static void describe_marks(struct buffer *text, const char *marks, bool wanted)
{
    const char *lead = wanted ? "; marked as yours: " : "; marked as not yours: ";
    bool yours;
    for (struct span package; scope_next_mark(&marks, &package, &yours);) {
        if (yours == wanted) {
            append_list(text, lead, &package, 1);
            lead = ", ";
        }
    }
}

char *marks_describe(const struct profile *profile)
{
    const struct profile_options *options = &profile->options;
    struct buffer text = {0};
    if (options->only) {
        buffer_append(&text, span_of("files whose path has "));
        buffer_append(&text, span_of(options->only));
    } else if (options->all && options->exclude) {
        buffer_append(&text, span_of("all files"));
    } else {
        buffer_append(&text, span_of("files outside the standard library and site-packages"));
        describe_installed(&text, &profile->code);
    }
    if (options->exclude) {
        buffer_append(&text, span_of("; not those whose path has "));
        buffer_append(&text, span_of(options->exclude));
    }
    describe_marks(&text, options->marks, true);
    describe_marks(&text, options->marks, false);
    char *description = alloc_text(buffer_span(&text));
    buffer_free(&text);
    return description;
}
