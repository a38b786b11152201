#include "profile/query/resident.h"

#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "profile/model/model.h"
#include "profile/query/columns.h"
#include "profile/query/flame.h"

/* Growth is steady if each of these steps has a part of the mean rise. */
#define GROWTH_STEPS 4
#define LEAST_STEP 0.25
#define LONGEST_FORECAST_S 86400.0

size_t resident_name_parts(const struct profile *profile, const struct rss_parts *parts,
                           int64_t total, struct resident_part named[static RESIDENT_MAX_PARTS])
{
    size_t count = 0;
    int64_t rest = rss_unexplained(parts), unsampled = number_add(total, -parts->total);
    named[count++] = (struct resident_part){"on lines", parts->lines};
    named[count++] =
        (struct resident_part){profile->processes.age_ns ? "there before watching, or libraries"
                                                         : "interpreter and libraries",
                               parts->library};
    if (parts->shared)
        named[count++] = (struct resident_part){"shared with an older process", parts->shared};
    named[count++] = (struct resident_part){"kept by an allocator", parts->kept};
    bool apart = (double)unsampled >= BYTES_PER_MB;
    named[count++] = (struct resident_part){"unexplained", number_add(rest, apart ? 0 : unsampled)};
    if (apart)
        named[count++] = (struct resident_part){"outside any sample", unsampled};
    return count;
}

/* In bytes a second, over the last `length_ns`; 0 if it is not steady. */
static double steady_growth(const struct profile *profile, struct query query, int64_t length_ns)
{
    query.window = WINDOW_RANGE;
    query.to_ns = profile->now_ns;
    query.from_ns = profile->now_ns - length_ns;
    if (query.from_ns < profile->start_ns)
        return 0;
    /* The trend has the level at the end of each step, so one more gives the start. */
    struct summary summary;
    summary_query(&summary, profile, &query, GROWTH_STEPS + 1);
    const float *levels = summary.trend.memory;
    double step = (levels[GROWTH_STEPS] - levels[0]) / GROWTH_STEPS;
    for (int i = 0; i < GROWTH_STEPS; i++)
        if (step <= 0 || levels[i + 1] - levels[i] < LEAST_STEP * step)
            return 0;
    return step * (GROWTH_STEPS + 1) / basis_seconds(&summary.basis);
}

int64_t resident_time_to_limit(const struct profile *profile, const struct query *query,
                               const struct summary *summary)
{
    /* The usual window; then for growth that has just begun, and for growth in rare steps. */
    static const int64_t lengths_s[] = {10, 3, 60, 600};
    double room = (double)summary->limit_bytes - (double)summary->rss.total;
    if (!summary->limit_bytes || !summary->memory_is_rss || room <= 0 ||
        profile_run(profile).finished || summary->basis.to_ns < profile->now_ns)
        return 0;
    /* A worker's siblings use up the same limit. */
    if (query->process && profile->processes.live > 1)
        return 0;
    for (size_t i = 0; i < COUNT_OF(lengths_s); i++) {
        double rate = steady_growth(profile, *query, lengths_s[i] * NS_PER_S);
        if (rate * LONGEST_FORECAST_S > room)
            return number_from_double(fmax(room / rate, 1) * (double)NS_PER_S);
    }
    return 0;
}

static struct peak_path path_of(const struct profile *profile, uint32_t stack, enum scope scope)
{
    struct peak_path path = {0};
    uint32_t charged = model_stack(profile, stack)->charged[scope];
    bool only_yours = scope == SCOPE_YOURS && model_stack(profile, stack)->yours;
    while (stack && model_stack(profile, stack)->frame != charged)
        stack = model_stack(profile, stack)->parent;
    /* A comprehension or a recursive call repeats a line, which says nothing. */
    for (uint32_t last = model_frame(profile, stack)->line; stack && path.depth < PEAK_MAX_CALLERS;
         stack = model_stack(profile, stack)->parent) {
        const struct frame *frame = model_frame(profile, stack);
        if (frame->line != last && (only_yours ? frame->yours : frame->key.kind == FRAME_PYTHON))
            last = path.callers[path.depth++] = frame->line;
    }
    return path;
}

static void offer_path(struct peak_line *line, const struct peak_path *path)
{
    size_t at = line->path_count;
    line->path_count += line->path_count < PEAK_MAX_PATHS;
    for (; at && line->paths[at - 1].bytes < path->bytes; at--)
        if (at < PEAK_MAX_PATHS)
            line->paths[at] = line->paths[at - 1];
    if (at < PEAK_MAX_PATHS)
        line->paths[at] = *path;
}

static void add_paths(struct peak *peak, const struct profile *profile, const struct query *query,
                      enum metric metric)
{
    struct found {
        struct peak_line *line;
        struct peak_path path;
    };
    ARRAY(struct found) found = {0};
    /* Only for clang-tidy, which cannot tell that the map is as empty as the array. */
    ARRAY_RESERVE(found, 1);
    /* Places in those two arrays, plus one. */
    struct map lines = {0}, paths = {0};
    for (size_t i = 0; i < peak->lines.count; i++)
        map_set(&lines, peak->lines.items[i].row->id, (int64_t)i + 1);
    int64_t *weights = flame_weigh_held(profile, query, metric);
    for (uint32_t stack = 1; stack < profile->stacks.all.count; stack++) {
        int64_t line =
            weights[stack] ? map_get(&lines, model_charged_line(profile, stack, query->scope)) : 0;
        if (!line)
            continue;
        struct peak_path path = path_of(profile, stack, query->scope);
        uint64_t key = hash_word((uint64_t)line) ^
                       hash_span((struct span){(const uint8_t *)path.callers, sizeof path.callers});
        if (!map_get(&paths, key)) {
            ARRAY_PUSH(found, (struct found){&peak->lines.items[line - 1], path});
            map_set(&paths, key, (int64_t)found.count);
        }
        number_grow(&found.items[map_get(&paths, key) - 1].path.bytes, weights[stack]);
    }
    for (size_t i = 0; i < found.count; i++)
        if (found.items[i].path.depth && (double)found.items[i].path.bytes >= BYTES_PER_MB)
            offer_path(found.items[i].line, &found.items[i].path);
    free(weights);
    free(found.items);
    map_free(&lines);
    map_free(&paths);
}

static const struct {
    enum metric metric;
    enum column_id column;
} moments[] = {
    [MOMENT_RSS_PEAK] = {METRIC_AT_PEAK, COLUMN_AT_PEAK},
    [MOMENT_GPU_PEAK] = {METRIC_GPU_AT_PEAK, COLUMN_GPU_AT_PEAK},
    [MOMENT_GPU_OOM] = {METRIC_GPU_AT_OOM, COLUMN_GPU_AT_OOM},
    [MOMENT_GPU_END] = {METRIC_GPU_LIVE, COLUMN_GPU_MEMORY},
};

void peak_query(struct peak *peak, struct profile *profile, const struct query *query,
                enum peak_moment moment)
{
    enum metric metric = moments[moment].metric;
    struct query own = *query;
    own.window = moment == MOMENT_GPU_END ? query->window : WINDOW_WHOLE_RUN;
    own.thread = 0;
    peak->rss = profile->rss.peak;
    peak->lines.count = 0;
    peak->bytes = 0;
    if (moment == MOMENT_RSS_PEAK
            ? !peak->rss.bytes
            : !(profile->processes.measured & column_get(moments[moment].column)->needs))
        return;
    struct table *table = &peak->table;
    table_query_unsorted(table, profile, &own, TABLE_LINES);
    peak->bytes = table->basis.total.values[metric];
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++)
        if ((double)table->rows[i]->cost.values[metric] >= BYTES_PER_MB)
            table->rows[kept++] = table->rows[i];
    table->count = kept;
    column_sort(table, moments[moment].column, false);
    for (size_t i = 0; i < kept; i++)
        ARRAY_PUSH(peak->lines, (struct peak_line){.row = table->rows[i],
                                                   .amount = table->rows[i]->cost.values[metric]});
    add_paths(peak, profile, &own, metric);
}

char *peak_gpu_title(const struct peak *peak, const struct profile *profile,
                     enum peak_moment moment)
{
    size_t users = 0;
    for (size_t i = 0; i < profile_process_count(profile); i++) {
        const struct process *process = profile_process_at(profile, i);
        users += process->measured & column_get(moments[moment].column)->needs &&
                 (!peak->table.query.process || peak->table.query.process == process->id);
    }
    return alloc_format("GPU memory %s: %s%s",
                        moment == MOMENT_GPU_PEAK  ? "at the peak"
                        : moment == MOMENT_GPU_OOM ? "when it last ran out"
                                                   : "at the end",
                        cell_bytes((double)peak->bytes, false).text,
                        users > 1 && moment != MOMENT_GPU_END ? ", each process at its own moment"
                                                              : "");
}

void peak_free(struct peak *peak)
{
    table_free(&peak->table);
    free(peak->lines.items);
    *peak = (struct peak){0};
}
