#include "report/replay.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "profile/model/collect.h"
#include "profile/model/model.h"
#include "profile/model/slice_sums.h"
#include "profile/model/timeline.h"
#include "profile/query/query.h"
#include "report/recording_folder.h"
#include "report/recording_read.h"

/* Fewer than a history holds, which leaves room for gaps. */
#define STEPS 220
/* A focus serves a window that has at least this many of its steps. */
#define LEAST_STEPS_IN_WINDOW 25
/* Up to this length, and down to this part of the whole, a window has its detail without one. */
#define DETAILED_NS (50 * NS_PER_S)
#define FOCUSED_BELOW_PARTS 4
/* A single recording is read from its start for each focus. */
#define MAX_FOCUSED_FILE_BYTES (32 << 20)

struct replay {
    /* Each recorder's together, since one goes on from the other. */
    struct folder_files files;
    bool is_folder;
    struct calendar_span whole;

    /* While it is in focus: the profile's own history, and what stands in for it. */
    bool is_focused;
    struct history overview;
    int64_t from_ns, to_ns, step_ns;
};

static int compare_by_recorder(const void *left, const void *right, void *ranks)
{
    const struct folder_file *a = left, *b = right;
    return NUMBER_ORDER(map_get(ranks, a->recorder), map_get(ranks, b->recorder))
               ?: strcmp(a->path, b->path);
}

/* While a file is being gzipped, both are there, and the plain one comes first. */
static void arrange(struct folder_files *files)
{
    struct map ranks = {0};
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++) {
        struct folder_file file = files->items[i];
        const struct folder_file *last = kept ? &files->items[kept - 1] : NULL;
        if (!file.bytes ||
            (last && last->start_ns == file.start_ns && last->recorder == file.recorder)) {
            free(file.path);
            continue;
        }
        files->items[kept++] = file;
        if (!map_get(&ranks, file.recorder))
            map_set(&ranks, file.recorder, (int64_t)kept);
    }
    files->count = kept;
    if (kept)
        qsort_r(files->items, kept, sizeof *files->items, compare_by_recorder, &ranks);
    map_free(&ranks);
}

/* A time by which the file has ended, without reading it. */
static int64_t latest_end(const struct replay *replay, size_t index)
{
    const struct folder_file *file = &replay->files.items[index];
    if (!replay->is_folder)
        return INT64_MAX;
    int64_t end_ns = file->start_ns + 2 * FOLDER_FILE_NS;
    bool goes_on = index + 1 < replay->files.count && file[1].recorder == file->recorder;
    return goes_on ? number_min(file[1].start_ns + NS_PER_MS, end_ns) : end_ns;
}

struct replay *replay_open(const char *path, struct error *error)
{
    struct replay *replay = alloc_zeroed(1, sizeof *replay);
    struct stat status;
    bool found = stat(path, &status) == 0;
    replay->is_folder = found && S_ISDIR(status.st_mode);
    if (!found || (replay->is_folder && !recording_folder_list(path, &replay->files)))
        error_set(error, "%s", strerror(errno));
    else if (S_ISREG(status.st_mode))
        ARRAY_PUSH(replay->files, (struct folder_file){.path = alloc_text(span_of(path)),
                                                       .bytes = status.st_size});
    else if (!replay->is_folder)
        error_set(error, "a part cannot be taken out of a pipe; save it as a file first");
    else
        error_set(error, "the folder has no recordings of --record-dir; name a file in it");
    if (replay->is_folder)
        arrange(&replay->files);
    if (replay->files.count)
        return replay;
    replay_free(replay);
    return NULL;
}

void replay_free(struct replay *replay)
{
    if (replay)
        recording_folder_free(&replay->files);
    free(replay);
}

/* Of a folder, only the files that can be the last are read. */
static bool find_whole(struct replay *replay, struct error *error)
{
    struct calendar_span whole = {INT64_MAX, 0};
    int64_t last_start_ns = 0;
    for (size_t i = 0; replay->is_folder && i < replay->files.count; i++) {
        whole.from_ns = number_min(whole.from_ns, replay->files.items[i].start_ns);
        last_start_ns = number_max(last_start_ns, replay->files.items[i].start_ns);
    }
    for (size_t i = 0; i < replay->files.count; i++) {
        struct recording_outline outline = {0};
        if (latest_end(replay, i) > last_start_ns + NS_PER_MS &&
            !recording_outline(replay->files.items[i].path, &outline, error) && !replay->is_folder)
            return false;
        if (!replay->is_folder)
            whole.from_ns = outline.span.from_ns;
        whole.to_ns = number_max(whole.to_ns, outline.span.to_ns);
        map_free(&outline.ends);
    }
    replay->whole = (struct calendar_span){whole.from_ns, number_max(whole.to_ns, last_start_ns)};
    return true;
}

static void tell_of_damage(struct profile *profile, const char *path, const struct error *cause)
{
    char *text = alloc_format("some of %s is left out: %s", strrchr(path, '/') + 1, cause->message);
    profile_warn_of_all(profile, text);
    free(text);
}

/* False if a single recording cannot be read; a folder goes on without a damaged one. */
static bool read_files(const struct replay *replay, struct profile *profile,
                       struct excerpt *excerpt, const struct excerpt_plan *plan,
                       struct error *error)
{
    struct calendar_span span = plan->span;
    for (size_t i = 0; i < replay->files.count; i++) {
        const struct folder_file *file = &replay->files.items[i];
        if (file->start_ns >= span.to_ns || latest_end(replay, i) <= span.from_ns)
            continue;
        struct recording_outline outline = {.span = span};
        if (file->start_ns < span.from_ns && !plan->history)
            recording_outline(file->path, &outline, error);
        bool sound = outline.span.to_ns <= span.from_ns ||
                     recording_read_part(profile, file->path, excerpt, &outline.ends, error);
        map_free(&outline.ends);
        if (!sound && !replay->is_folder)
            return false;
        if (!sound && !plan->history)
            tell_of_damage(profile, file->path, error);
    }
    return true;
}

bool replay_load(struct replay *replay, struct profile *profile, const char *from, const char *to,
                 struct error *error)
{
    struct calendar_span part;
    if (!find_whole(replay, error) ||
        !calendar_find_part(replay->whole, "recording", from, to, &part, error))
        return false;
    struct excerpt_plan plan = {
        {from ? part.from_ns : EXCERPT_ALL_TIME.from_ns, to ? part.to_ns : EXCERPT_ALL_TIME.to_ns},
        .end_ns = replay->whole.to_ns,
        .step_ns = (part.to_ns - part.from_ns) / STEPS};
    struct excerpt *excerpt = excerpt_new(profile, &plan);
    bool sound = read_files(replay, profile, excerpt, &plan, error);
    if (!excerpt_finish(excerpt) && sound)
        return error_set(error, "nothing was recorded from %s; the recording covers %s",
                         calendar_format_span(part).text, calendar_format_span(replay->whole).text);
    profile->origin_ns =
        number_min(replay->whole.from_ns - profile->calendar_offset_ns, profile->baseline_ns);
    return sound;
}

/* The sums that a screen keeps are of the whole run. */
static void swap_history(struct replay *replay, struct profile *profile)
{
    struct history other = replay->overview;
    replay->overview = profile->history;
    profile->history = other;
    replay->is_focused = !replay->is_focused;
    if (profile->sums)
        profile->sums->release(profile->sums);
    profile->sums = NULL;
    profile->revision++;
}

bool replay_is_focused(const struct replay *replay)
{
    return replay && replay->is_focused;
}

void replay_blur(struct replay *replay, struct profile *profile)
{
    if (!replay_is_focused(replay))
        return;
    swap_history(replay, profile);
    history_free(&replay->overview);
    query_keep_sums(profile);
}

static void add_peak(struct history *detail, const struct profile *profile)
{
    int64_t time_ns = detail->slices.items[0]->end_ns;
    struct slice *peak =
        slice_sums_of(profile, profile->history.slices.items, profile->history.slices.count,
                      METRICS_AT_PEAK, time_ns, time_ns);
    history_add(detail, profile, peak);
    slice_release(peak);
}

void replay_focus(struct replay *replay, struct profile *profile, int64_t from_ns, int64_t to_ns)
{
    int64_t width_ns = to_ns - from_ns, length_ns = profile->now_ns - profile->start_ns;
    int64_t earliest_ns = number_max(from_ns - width_ns, profile->start_ns);
    if (replay->is_focused && replay->from_ns <= earliest_ns && to_ns <= replay->to_ns &&
        replay->step_ns <= width_ns / LEAST_STEPS_IN_WINDOW)
        return;
    replay_blur(replay, profile);
    if (profile->totals_only || length_ns <= DETAILED_NS ||
        width_ns > length_ns / FOCUSED_BELOW_PARTS ||
        (!replay->is_folder && replay->files.items->bytes > MAX_FOCUSED_FILE_BYTES))
        return;
    /* With room to step a little either way. */
    replay->from_ns = number_max(from_ns - 2 * width_ns, profile->start_ns);
    replay->to_ns = number_min(to_ns + width_ns, profile->now_ns);
    replay->step_ns = (replay->to_ns - replay->from_ns) / STEPS;
    struct excerpt_plan plan = {{replay->from_ns + profile->calendar_offset_ns,
                                 replay->to_ns + profile->calendar_offset_ns},
                                replay->to_ns + profile->calendar_offset_ns,
                                replay->step_ns,
                                &replay->overview};
    timeline_seal(profile);
    struct excerpt *excerpt = excerpt_new(profile, &plan);
    struct error ignored;
    bool sound = read_files(replay, profile, excerpt, &plan, &ignored);
    if (!excerpt_finish(excerpt) || !sound) {
        history_free(&replay->overview);
        return;
    }
    add_peak(&replay->overview, profile);
    swap_history(replay, profile);
}
