#include "report/json.h"

#include <stdlib.h>
#include <sys/wait.h>

#include "profile/model/model.h"
#include "profile/model/scope.h"
#include "profile/query/leaks.h"
#include "profile/query/statements.h"
#include "profile/query/summary.h"
#include "profile/query/tasks.h"
#include "profile/query/unattributed.h"
#include "report/diff_report.h"
#include "report/extent.h"
#include "report/format.h"
#include "report/json_events.h"
#include "report/json_labels.h"
#include "report/json_rss.h"

#define MAX_LOOP_BLOCKS 100

static const struct json_field fields[] = {
    {"python_s", METRIC_PYTHON, MEASURED_TIME, true},
    {"native_s", METRIC_NATIVE, MEASURED_TIME, true},
    {"system_s", METRIC_SYSTEM, MEASURED_TIME, true},
    {"wait_io_s", METRIC_WAIT_IO, MEASURED_TIME, true},
    {"wait_sleep_s", METRIC_WAIT_SLEEP, MEASURED_TIME, true},
    {"wait_lock_s", METRIC_WAIT_LOCK, MEASURED_TIME, true},
    {"wait_gil_s", METRIC_WAIT_GIL, MEASURED_TIME, true},
    {"wait_runnable_s", METRIC_WAIT_RUNNABLE, MEASURED_TIME, true},
    {"await_s", METRIC_TASK_WAIT, MEASURED_TASKS, true},
    {"gc_s", METRIC_GC, MEASURED_TIME, true},
    {"gil_s", METRIC_GIL_HELD, MEASURED_GIL, true},
    {"samples", METRIC_SAMPLES, MEASURED_TIME, false},
    {"gpu_s", METRIC_GPU, MEASURED_GPU, true},
    {"gpu_copy_bytes", METRIC_GPU_COPY, MEASURED_GPU_COPY, false},
    {"gpu_wait_s", METRIC_GPU_WAIT, MEASURED_GPU_IDLE, true},
    {"gpu_idle_s", METRIC_GPU_IDLE, MEASURED_GPU_IDLE, true},
    {"gpu_live_bytes", METRIC_GPU_LIVE, MEASURED_GPU_MEMORY, false},
    {"gpu_at_peak_bytes", METRIC_GPU_AT_PEAK, MEASURED_GPU_MEMORY, false},
    {"gpu_at_oom_bytes", METRIC_GPU_AT_OOM, MEASURED_GPU_OOM, false},
    {"alloc_bytes", METRIC_ALLOC, MEASURED_MEMORY, false},
    {"python_alloc_bytes", METRIC_PYTHON_ALLOC, MEASURED_MEMORY, false},
    {"live_bytes", METRIC_LIVE, MEASURED_MEMORY, false},
    {"resident_bytes", METRIC_RESIDENT, MEASURED_RESIDENT, false},
    {"first_touched_bytes", METRIC_FIRST_TOUCHED, MEASURED_RESIDENT, false},
    {"at_peak_bytes", METRIC_AT_PEAK, MEASURED_RESIDENT, false},
    {"first_touched_at_peak_bytes", METRIC_FIRST_TOUCHED_AT_PEAK, MEASURED_RESIDENT, false},
    {"copy_bytes", METRIC_COPY, MEASURED_COPY, false},
};

const struct json_field *json_field_at(size_t index)
{
    return index < COUNT_OF(fields) ? &fields[index] : NULL;
}

bool json_put(FILE *out, json_t *value)
{
    bool written = json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)) == 0;
    json_decref(value);
    return written;
}

static json_t *seconds(int64_t ns)
{
    return ns ? json_real((double)ns / (double)NS_PER_S) : json_integer(0);
}

static json_t *text(const char *bytes)
{
    return json_from_bytes(span_of(bytes));
}

static json_t *words(struct span command)
{
    json_t *list = json_array();
    for (struct span word; scope_next_word(&command, &word);)
        json_array_append_new(list, json_from_bytes(word));
    return list;
}

void json_set_costs(json_t *object, const struct cost *cost, const struct row *peaks,
                    unsigned measured)
{
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        int64_t value = cost->values[fields[i].metric];
        if (!(measured & fields[i].needs))
            continue;
        if (fields[i].metric == METRIC_WAIT_IO)
            json_object_set_new(object, "wait_s", seconds(cost_wait(cost)));
        json_object_set_new(object, fields[i].name,
                            fields[i].seconds ? seconds(value) : json_integer(value));
        if (peaks && fields[i].metric == METRIC_LIVE)
            json_object_set_new(object, "peak_bytes", json_integer(peaks->peak_bytes));
        if (peaks && fields[i].metric == METRIC_RESIDENT)
            json_object_set_new(object, "resident_peak_bytes",
                                json_integer(peaks->resident_peak_bytes));
        if (peaks && fields[i].metric == METRIC_GPU_LIVE)
            json_object_set_new(object, "gpu_peak_bytes", json_integer(peaks->gpu_peak_bytes));
    }
}

json_t *json_from_place(struct place place)
{
    return json_pack("{so sI so}", "file", text(place.file), "line", (json_int_t)place.line,
                     "function", text(place.function));
}

static void set_leak(json_t *line, const char *likelihood_key, float exact, const char *rate_key,
                     float bytes_per_s)
{
    /* Rounded down, so that nothing under the threshold reaches it. */
    double likelihood = (double)(int)(exact * 1000 + 0.001) / 1000;
    json_object_set_new(line, likelihood_key,
                        likelihood > 0 ? json_real(likelihood) : json_integer(0));
    if (likelihood >= LEAK_REPORTED_FROM)
        json_object_set_new(line, rate_key, json_integer(number_from_double(bytes_per_s)));
}

static json_t *line_object(const struct row *row, unsigned measured, struct statements *statements)
{
    json_t *object = json_from_place(row->place);
    json_set_costs(object, &row->cost, row, measured);
    if (measured & MEASURED_MEMORY)
        set_leak(object, "leak_likelihood", row->leak_likelihood, "leak_bytes_per_s",
                 row->leak_bytes_per_s);
    if (measured & MEASURED_GPU_MEMORY)
        set_leak(object, "gpu_leak_likelihood", row->gpu_leak_likelihood, "gpu_leak_bytes_per_s",
                 row->gpu_leak_bytes_per_s);
    json_object_set_new(object, "yours", json_boolean(row->place.yours));
    const char *statement = statements_get(statements, &row->place);
    if (*statement)
        json_object_set_new(object, "source", text(statement));
    return object;
}

static void set_ending(json_t *object, const struct process *process)
{
    struct ending ending = process->ending;
    if (process->end_ns && !ending.fate)
        return;
    bool killed = ending.fate == FATE_KILLED;
    json_object_update_new(
        object,
        json_pack("{sb so so}", "killed", killed, "exit_signal",
                  ending.signal ? json_integer(ending.signal) : json_null(), "oom_killed",
                  killed && !ending.oom ? json_null() : json_boolean(ending.oom == OOM_YES)));
}

static json_t *process_object(const struct process *process)
{
    char *title = profile_process_title(process);
    json_t *object = json_pack("{sI sI so so so so sb}", "pid", (json_int_t)process->pid, "ppid",
                               (json_int_t)process->ppid, "command", words(process->command),
                               "title", text(title), "python", text(process->python), "host",
                               text(process->host), "profiled", process->measured != 0);
    free(title);
    set_ending(object, process);
    if (process->status.cpu_ns) {
        json_object_set_new(object, "cpu_s", seconds((int64_t)process->status.cpu_ns));
        json_object_set_new(object, "unattributed_cpu_s",
                            seconds((int64_t)process->status.unattributed_ns));
    }
    return object;
}

static json_t *process_list(const struct profile *profile, const struct query *query)
{
    json_t *list = json_array();
    for (size_t i = 0; i < profile_process_count(profile); i++) {
        const struct process *process = profile_process_at(profile, i);
        if (!query->process || process->id == query->process)
            json_array_append_new(list, process_object(process));
    }
    return list;
}

static void add_notice(json_t *list, enum notice_kind kind, const char *words)
{
    static const char *const kinds[] = {"info", "warning", "error"};
    if (words)
        json_array_append_new(list, json_pack("{ss so}", "kind", kinds[kind], "text", text(words)));
}

static json_t *notice_list(const struct profile *profile, const struct query *query,
                           const struct basis *basis)
{
    json_t *list = json_array();
    char *extent = extent_notice(profile, query, basis);
    char *unattributed = unattributed_notice(profile, query);
    add_notice(list, NOTICE_INFO, extent);
    add_notice(list, NOTICE_WARNING, unattributed);
    free(extent);
    free(unattributed);
    for (size_t i = 0; i < profile_notice_count(profile); i++)
        add_notice(list, profile_notice_at(profile, i)->kind, profile_notice_at(profile, i)->text);
    return list;
}

static json_t *loop_block_list(const struct profile *profile, const struct query *query)
{
    struct loop_block blocks[MAX_LOOP_BLOCKS];
    size_t count = tasks_loop_blocks(profile, query, blocks, COUNT_OF(blocks));
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *object = json_from_place(profile_line(profile, blocks[i].line_id));
        json_object_update_new(object, json_pack("{sI so so}", "count", (json_int_t)blocks[i].count,
                                                 "longest_s", seconds(blocks[i].longest_ns),
                                                 "total_s", seconds(blocks[i].total_ns)));
        json_array_append_new(list, object);
    }
    return list;
}

const char *json_leak_state(enum leak_state state)
{
    static const char *const names[] = {
        [LEAK_GROWING] = "growing",
        [LEAK_PROCESS_ENDED] = "process_ended",
        [LEAK_STOPPED] = "stopped",
    };
    return names[state];
}

static json_t *leak_object(const struct profile *profile, const struct logged_leak *entry)
{
    const struct leak *leak = &entry->leak;
    json_t *object = json_from_place(profile_line(profile, leak->line_id)), *types = json_array();
    for (size_t i = 0; i < entry->types.count; i++) {
        struct object_type type = entry->types.items[i];
        json_array_append_new(types, json_pack("{so so sI}", "name",
                                               text(code_text(&profile->code, type.name)), "count",
                                               type.count ? json_integer(type.count) : json_null(),
                                               "bytes", (json_int_t)type.bytes));
    }
    json_object_update_new(
        object, json_pack("{sI ss sf sI sI so so}", "pid", (json_int_t)entry->pid, "state",
                          json_leak_state(entry->state), "likelihood",
                          (double)(int)(leak->likelihood * 1000 + 0.001) / 1000, "bytes_per_s",
                          (json_int_t)number_from_double(leak->bytes_per_s), "grown_bytes",
                          (json_int_t)leak->grown_bytes, "grown_s", seconds(leak->span_ns), "types",
                          types));
    if (leak->on_gpu)
        json_object_set_new(object, "device", json_string("gpu"));
    return object;
}

static int compare_leaks(const void *left, const void *right)
{
    const struct logged_leak *a = left, *b = right;
    int order = NUMBER_ORDER(b->leak.grown_bytes, a->leak.grown_bytes);
    return order ? order : NUMBER_ORDER(a->pid, b->pid);
}

static json_t *leak_list(const struct profile *profile, const struct query *query,
                         const struct leak_log *log)
{
    struct logged_leak *leaks = alloc_zeroed(log->all.count, sizeof *leaks);
    size_t count = 0;
    for (size_t i = 0; i < log->all.count; i++)
        if (leaks_selects(query, &log->all.items[i]))
            leaks[count++] = log->all.items[i];
    qsort(leaks, count, sizeof *leaks, compare_leaks);
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, leak_object(profile, &leaks[i]));
    free(leaks);
    return list;
}

/* Those that no line has. */
static void set_gpu_figures(json_t *head, json_t *totals, const struct summary *summary)
{
    const struct basis *basis = &summary->basis;
    if (basis->measured & MEASURED_GPU)
        json_object_set_new(head, "gpu_estimated",
                            json_boolean(summary->flags & STATUS_GPU_ESTIMATED));
    if (summary->flags & STATUS_GPU_SCALED)
        json_object_set_new(head, "gpu_traced_share", json_real(summary->gpu_traced_share));
    if (basis->measured & MEASURED_GPU_IDLE)
        json_object_set_new(totals, "gpu_busy_s", seconds(basis->total.values[METRIC_GPU_BUSY]));
    if (basis->measured & MEASURED_GPU_MEMORY)
        json_object_set_new(totals, "gpu_spare_bytes",
                            json_integer(basis->total.values[METRIC_GPU_SPARE]));
}

static json_t *head_object(struct profile *profile, const struct query *query)
{
    struct run run = profile_run(profile);
    struct summary summary;
    summary_query(&summary, profile, query, 0);
    const struct basis *basis = &summary.basis;
    json_t *head = json_pack("{ss si so so}", "format", JSON_PROFILE_FORMAT, "version",
                             JSON_PROFILE_VERSION, "command", words(run.command), "elapsed_s",
                             seconds(basis->to_ns - basis->from_ns));
    if (extent_is_window(profile, basis))
        json_object_set_new(head, "window",
                            json_pack("{so so}", "from_s", seconds(basis->from_ns - run.origin_ns),
                                      "to_s", seconds(basis->to_ns - run.origin_ns)));
    if (run.exited && WIFSIGNALED(run.wait_status))
        json_object_set_new(head, "exit_signal", json_integer(WTERMSIG(run.wait_status)));
    else if (run.exited)
        json_object_set_new(head, "exit_code", json_integer(WEXITSTATUS(run.wait_status)));
    json_t *totals = json_object();
    struct row all = {.cost = basis->total,
                      .peak_bytes = summary.live_peak_bytes,
                      .resident_peak_bytes = model_peak(profile, LEDGER_RESIDENT, 0, SCOPE_ALL),
                      .gpu_peak_bytes = summary.gpu_peak_bytes};
    json_set_costs(totals, &all.cost, &all, basis->measured);
    set_gpu_figures(head, totals, &summary);
    if (basis->measured & MEASURED_RESIDENT) {
        json_object_set_new(totals, "rss_peak_bytes", json_integer(summary.peak_bytes));
        json_object_set_new(head, "rss", json_rss_object(profile, query, &summary));
    }
    json_object_update_new(
        head,
        json_pack("{sI sI si sb sb sb so so so so so}", "samples", (json_int_t)summary.samples,
                  "dropped_samples", (json_int_t)summary.dropped_samples, "rate_hz",
                  (int)summary.rate_hz, "signal_free", summary.flags & STATUS_SIGNAL_FREE, "jit",
                  summary.flags & STATUS_JIT, "rate_lowered", summary.flags & STATUS_RATE_LOWERED,
                  "overhead_s", seconds(basis->total.values[METRIC_OVERHEAD]), "notices",
                  notice_list(profile, query, basis), "totals", totals, "processes",
                  process_list(profile, query), "loop_blocks", loop_block_list(profile, query)));
    json_events_write(head, profile, query, basis);
    const struct leak_log *log = leaks_log(profile, query->scope);
    if (log && basis->measured & (MEASURED_MEMORY | MEASURED_GPU_MEMORY))
        json_object_set_new(head, "leaks", leak_list(profile, query, log));
    return head;
}

static int compare_places(const void *left, const void *right)
{
    const struct place *a = &(*(struct row *const *)left)->place;
    const struct place *b = &(*(struct row *const *)right)->place;
    int order =
        a->file_id == b->file_id ? NUMBER_ORDER(a->line, b->line) : strcmp(a->file, b->file);
    return order ? order : strcmp(a->function, b->function);
}

/* Row by row, so that a large profile never exists as one tree. */
bool json_write_profile(FILE *out, struct profile *profile, const struct report_options *options)
{
    struct query query = options->query;
    query.gpu_change = true;
    json_t *head = head_object(profile, &query), *value;
    const char *key;
    bool written = true;
    fputs("{\n", out);
    json_object_foreach(head, key, value)
    {
        fprintf(out, "\"%s\": ", key);
        written &= json_put(out, json_incref(value));
        fputs(",\n", out);
    }
    json_decref(head);
    fputs("\"labels\": ", out);
    written &= json_labels_write(out, profile, &query);
    fputs(",\n", out);

    struct table lines = {0};
    struct statements statements = {.profile = profile};
    query.awaiting = true;
    table_query(&lines, profile, &query, TABLE_LINES);
    qsort(lines.rows, lines.count, sizeof(void *), compare_places);
    fputs("\"lines\": [", out);
    for (size_t i = 0; i < lines.count; i++) {
        fputs(i ? ",\n" : "\n", out);
        written &= json_put(out, line_object(lines.rows[i], lines.basis.measured, &statements));
    }
    fputs("\n]\n}\n", out);
    statements_free(&statements);
    table_free(&lines);
    return written;
}

const struct format json_format = {
    .name = "json",
    .extension = ".json",
    .help = "every line's figures, or a diff's",
    .write = json_write_profile,
    .write_diff = diff_report_json,
};
