/* Reads a JSON profile back. It has no stacks and no history, so each line becomes a stack of one
 * frame in a single interval. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "profile/model/collect.h"
#include "profile/model/ledger.h"
#include "profile/model/model.h"
#include "profile/model/timeline.h"
#include "report/json.h"
#include "report/json_events.h"
#include "report/json_labels.h"
#include "report/json_rss.h"

#define START_NS NS_PER_S
#define MAX_SOURCE_LINE 1000000

static struct span text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return span_of(text ? text : "");
}

static double number_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static int64_t count_of(const json_t *object, const char *key)
{
    return number_max(number_from_double(number_of(object, key)), 0);
}

static int64_t ns_of(const json_t *object, const char *key)
{
    return number_max(number_from_double(number_of(object, key) * (double)NS_PER_S), 0);
}

static struct buffer command_of(const json_t *object)
{
    struct buffer command = {0};
    const json_t *words = json_object_get(object, "command");
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        if (word)
            buffer_append(&command, (struct span){(const uint8_t *)word, strlen(word) + 1});
    }
    return command;
}

bool json_check_amount(const json_t *object, const char *key, const char *what, size_t index,
                       struct error *error)
{
    const json_t *value = json_object_get(object, key);
    bool may_fall = span_ends_with(span_of(key), "live_bytes");
    return !value || json_is_null(value) ||
           (json_is_number(value) && (may_fall || json_number_value(value) >= 0)) ||
           error_set(error, "damaged profile: \"%s\" of %s %zu is not a valid amount", key, what,
                     index + 1);
}

/* Also finds what was measured, which is what the rows have fields for. */
static bool check_line(const json_t *line, size_t index, unsigned *measured, struct error *error)
{
    static const char *const others[] = {
        "line",           "wait_s",          "peak_bytes",         "resident_peak_bytes",
        "gpu_peak_bytes", "leak_likelihood", "gpu_leak_likelihood"};
    if (!json_is_string(json_object_get(line, "file")) ||
        !json_is_number(json_object_get(line, "line")) || number_of(line, "line") > INT32_MAX)
        return error_set(error, "damaged profile: row %zu has no \"file\" or \"line\"", index + 1);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (!json_check_amount(line, others[i], "row", index, error))
            return false;
    const struct json_field *field;
    for (size_t i = 0; (field = json_field_at(i)); i++) {
        if (!json_check_amount(line, field->name, "row", index, error))
            return false;
        if (json_is_number(json_object_get(line, field->name)))
            *measured |= field->needs;
    }
    return true;
}

static bool check(const json_t *root, unsigned *measured, struct error *error)
{
    if (!span_equal(text_of(root, "format"), span_of(JSON_PROFILE_FORMAT)))
        return error_set(error, "JSON, but not a pytop profile");
    if (number_of(root, "version") > JSON_PROFILE_VERSION)
        return error_set(error, "written by a newer version of pytop; upgrade to read it");
    const json_t *lines = json_object_get(root, "lines");
    if (number_of(root, "version") < 1)
        return error_set(error, "damaged profile: \"version\" is not a number from 1");
    if (!json_is_number(json_object_get(root, "elapsed_s")) || number_of(root, "elapsed_s") < 0 ||
        ns_of(root, "elapsed_s") > FEED_MAX_TIME_NS / 2)
        return error_set(error, "damaged profile: \"elapsed_s\" is not a number of seconds");
    if (!json_is_array(lines))
        return error_set(error, "damaged profile: \"lines\" is not a list");
    for (size_t i = 0; i < json_array_size(lines); i++)
        if (!check_line(json_array_get(lines, i), i, measured, error))
            return false;
    return json_labels_check(json_object_get(root, "labels"), error);
}

static struct ending ending_of(const json_t *object)
{
    const json_t *killed = json_object_get(object, "killed");
    const json_t *oom = json_object_get(object, "oom_killed");
    if (!json_is_true(killed))
        return (struct ending){.fate = json_is_false(killed) ? FATE_NOT_KILLED : FATE_UNKNOWN};
    return (struct ending){
        .fate = FATE_KILLED,
        .signal = (int)(count_of(object, "exit_signal") & 0x7f),
        .oom = json_is_true(oom)    ? OOM_YES
               : json_is_false(oom) ? OOM_NO
                                    : OOM_UNKNOWN,
    };
}

/* What is known only of the run as a whole. */
static struct record_status status_of(const json_t *root)
{
    const json_t *share = json_object_get(root, "gpu_traced_share");
    return (struct record_status){
        .rate_hz = (uint64_t)count_of(root, "rate_hz"),
        .flags = json_is_number(share) ? STATUS_GPU_SCALED : 0,
        .gpu_traced_ppm =
            (uint64_t)number_max(number_from_double(json_number_value(share) * 1e6), 0),
    };
}

static void add_processes(struct profile *profile, const json_t *root, unsigned measured)
{
    const json_t *list = json_object_get(root, "processes");
    size_t count = json_array_size(list);
    for (size_t i = 0; i < (count ? count : 1) && i < PROFILE_MAX_ENDED_PROCESSES; i++) {
        const json_t *object = json_array_get(list, i);
        struct buffer command = command_of(object);
        struct record_process record = {
            .pid = (uint64_t)count_of(object, "pid"),
            .ppid = (uint64_t)count_of(object, "ppid"),
            .start_ns = START_NS,
            .measured = json_is_false(json_object_get(object, "profiled")) ? 0 : measured,
            .command = buffer_span(&command),
            .python = text_of(object, "python"),
            .host = text_of(object, "host"),
        };
        struct member *member = processes_start(profile, &record, true);
        if (i == 0)
            member->process.status = status_of(root);
        member->process.status.cpu_ns = (uint64_t)ns_of(object, "cpu_s");
        member->process.status.unattributed_ns = (uint64_t)ns_of(object, "unattributed_cpu_s");
        profile_set_title(profile, member->process.id, text_of(object, "title"));
        processes_end(profile, member, profile->now_ns);
        member->process.ending = ending_of(object);
        buffer_free(&command);
    }
    struct processes *processes = &profile->processes;
    processes->measured |= measured;
    processes->samples = (uint64_t)count_of(root, "samples");
    processes->dropped_samples = (uint64_t)count_of(root, "dropped_samples");
    processes->flags =
        (json_is_true(json_object_get(root, "jit")) ? STATUS_JIT : 0) |
        (json_is_true(json_object_get(root, "gpu_estimated")) ? STATUS_GPU_ESTIMATED : 0) |
        (json_is_true(json_object_get(root, "signal_free")) ? STATUS_SIGNAL_FREE : 0);
}

uint32_t json_get_stack(struct profile *profile, const json_t *object)
{
    static const struct program unknown;
    struct frame_key key = {
        .file_name = code_name(profile, text_of(object, "file")),
        .function_name = code_name(profile, text_of(object, "function")),
        .number = (uint32_t)number_min(count_of(object, "line"), INT32_MAX),
    };
    key.kind = key.file_name == key.function_name && !key.number ? FRAME_MARKER : FRAME_PYTHON;
    const json_t *yours = json_object_get(object, "yours");
    if (yours)
        key.origin = json_is_true(yours) ? ORIGIN_PROGRAM : ORIGIN_LIBRARY;
    else
        key.origin = scope_origin(&unknown, code_text(&profile->code, key.file_name), "", 0);
    return stacks_intern(profile, 0, code_frame(profile, key));
}

static void raise_peaks(struct profile *profile, enum scope scope, uint32_t line_id,
                        const json_t *costs)
{
    ledger_raise_peak(profile, LEDGER_LIVE, scope, line_id, count_of(costs, "peak_bytes"));
    ledger_raise_peak(profile, LEDGER_RESIDENT, scope, line_id,
                      count_of(costs, "resident_peak_bytes"));
    ledger_raise_peak(profile, LEDGER_GPU, scope, line_id, count_of(costs, "gpu_peak_bytes"));
}

struct cost json_get_costs(const json_t *object)
{
    struct cost cost = {0};
    const struct json_field *field;
    for (size_t i = 0; (field = json_field_at(i)); i++)
        cost.values[field->metric] = field->seconds
                                         ? ns_of(object, field->name)
                                         : number_from_double(number_of(object, field->name));
    if (!json_object_get(object, "wait_io_s"))
        cost.values[METRIC_WAIT_IO] = ns_of(object, "wait_s");
    return cost;
}

static void add_line(struct profile *profile, const json_t *object, uint32_t process)
{
    uint32_t stack = json_get_stack(profile, object), line = model_frame(profile, stack)->line;
    struct delta_entry entry = {.stack = stack};
    struct cost cost = json_get_costs(object);
    memcpy(entry.values, cost.values, sizeof entry.values);
    ledger_relay(profile, process, &entry, NULL);
    const struct leak leaks[] = {
        {.line_id = line,
         .likelihood = number_of(object, "leak_likelihood"),
         .bytes_per_s = (double)count_of(object, "leak_bytes_per_s")},
        {.line_id = line,
         .on_gpu = true,
         .likelihood = number_of(object, "gpu_leak_likelihood"),
         .bytes_per_s = (double)count_of(object, "gpu_leak_bytes_per_s")},
    };
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        raise_peaks(profile, scope, line, object);
        raise_peaks(profile, scope, 0, object);
        for (size_t i = 0; i < COUNT_OF(leaks); i++)
            if (leaks[i].likelihood > 0 && leaks[i].likelihood <= 1)
                ARRAY_PUSH(profile->leaks[scope].all, leaks[i]);
    }
}

struct statement {
    uint32_t file, number;
    struct span text;
};

static int compare_statements(const void *left, const void *right)
{
    const struct statement *a = left, *b = right;
    return a->file != b->file ? NUMBER_ORDER(a->file, b->file) : NUMBER_ORDER(a->number, b->number);
}

static void set_source(struct profile *profile, const struct statement *statements, size_t count)
{
    struct buffer text = {0};
    /* The mark says that this is UTF-8, whatever the first lines claim. */
    buffer_append(&text, span_of("\xef\xbb\xbf"));
    uint32_t number = 1;
    for (size_t i = 0; i < count; i++) {
        struct span rest = statements[i].text, line;
        if (statements[i].number < number || !file_text_next_line(&rest, &line))
            continue;
        size_t blank = statements[i].number - number;
        memset(buffer_reserve(&text, blank), '\n', blank);
        buffer_commit(&text, blank);
        buffer_append(&text, line);
        buffer_append(&text, span_of("\n"));
        number = statements[i].number + 1;
    }
    profile->code.files.items[statements->file].wanted = true;
    profile_set_source(profile, statements->file, SOURCE_PRESENT, buffer_span(&text));
    buffer_free(&text);
}

/* Each file is rebuilt from the lines that have a cost, with the others blank. */
static void add_sources(struct profile *profile, const json_t *lines)
{
    struct statement *all = alloc_zeroed(json_array_size(lines), sizeof *all);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        if (text_of(line, "source").size && number_of(line, "line") <= MAX_SOURCE_LINE)
            all[count++] =
                (struct statement){code_file(profile, code_name(profile, text_of(line, "file"))),
                                   (uint32_t)count_of(line, "line"), text_of(line, "source")};
    }
    qsort(all, count, sizeof *all, compare_statements);
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && all[next].file == all[first].file)
            next++;
        set_source(profile, all + first, next - first);
    }
    free(all);
}

static void add_notices(struct profile *profile, const json_t *notices)
{
    for (size_t i = 0; i < json_array_size(notices); i++) {
        const json_t *notice = json_array_get(notices, i);
        struct span kind = text_of(notice, "kind");
        profile_add_notice(profile, 0,
                           span_equal(kind, span_of("error"))     ? NOTICE_ERROR
                           : span_equal(kind, span_of("warning")) ? NOTICE_WARNING
                                                                  : NOTICE_INFO,
                           text_of(notice, "text"));
    }
}

static void add_loop_blocks(struct profile *profile, const json_t *blocks, uint32_t process)
{
    for (size_t i = 0; i < json_array_size(blocks); i++) {
        const json_t *block = json_array_get(blocks, i);
        int64_t longest_ns = number_min(ns_of(block, "longest_s"), FEED_MAX_TIME_NS / 2);
        int64_t total_ns = number_min(ns_of(block, "total_s"), FEED_MAX_TIME_NS / 2);
        model_add_loop_block(
            profile, &(struct record_loop_block){
                         .process = process,
                         .stack = json_get_stack(profile, block),
                         .start_ns = START_NS + i,
                         .duration_ns = (uint64_t)longest_ns,
                         .earlier_count = (uint64_t)number_max(count_of(block, "count") - 1, 0),
                         .earlier_total_ns = (uint64_t)number_max(total_ns - longest_ns, 0),
                     });
    }
}

uint32_t json_get_process(const struct profile *profile, const json_t *object)
{
    uint64_t pid = (uint64_t)count_of(object, "pid");
    for (size_t i = profile_process_count(profile); i--;)
        if (profile_process_at(profile, i)->pid == pid)
            return profile_process_at(profile, i)->id;
    return 0;
}

static struct logged_leak leak_of(struct profile *profile, const json_t *object)
{
    uint32_t stack = json_get_stack(profile, object);
    uint64_t pid = (uint64_t)count_of(object, "pid");
    struct logged_leak leak = {
        .leak = {.line_id = model_frame(profile, stack)->line,
                 .on_gpu = span_equal(text_of(object, "device"), span_of("gpu")),
                 .likelihood = fmin(fmax(number_of(object, "likelihood"), LEAK_REPORTED_FROM), 1),
                 .bytes_per_s = (double)count_of(object, "bytes_per_s"),
                 .span_ns = ns_of(object, "grown_s"),
                 .grown_bytes = count_of(object, "grown_bytes")},
        .process = json_get_process(profile, object),
        .pid = pid,
    };
    while (leak.state < LEAK_STOPPED &&
           !span_equal(text_of(object, "state"), span_of(json_leak_state(leak.state))))
        leak.state++;
    const json_t *types = json_object_get(object, "types");
    for (size_t i = 0; i < json_array_size(types); i++) {
        const json_t *type = json_array_get(types, i);
        object_types_add(&leak.types,
                         (struct object_type){code_name(profile, text_of(type, "name")),
                                              count_of(type, "count"), count_of(type, "bytes")});
    }
    return leak;
}

static void add_leaks(struct profile *profile, const json_t *leaks)
{
    for (int scope = 0; json_is_array(leaks) && scope < SCOPE_COUNT; scope++) {
        leak_log_restate(profile, scope, 0);
        for (size_t i = 0; i < json_array_size(leaks); i++)
            leak_log_put(profile, scope, leak_of(profile, json_array_get(leaks, i)));
    }
}

static void add_run(struct profile *profile, const json_t *root)
{
    struct buffer command = command_of(root);
    bool exited = json_object_get(root, "exit_code") || json_object_get(root, "exit_signal");
    profile_set_run(profile, &(struct record_run){
                                 .start_ns = START_NS,
                                 .end_ns = exited ? (uint64_t)profile->now_ns : 0,
                                 .wait_status = W_EXITCODE(count_of(root, "exit_code") & 0xff,
                                                           count_of(root, "exit_signal") & 0x7f),
                                 .command = buffer_span(&command),
                             });
    buffer_free(&command);
}

static void fill(struct profile *profile, const json_t *root, unsigned measured)
{
    const json_t *lines = json_object_get(root, "lines"), *totals = json_object_get(root, "totals");
    timeline_enter(profile, START_NS, START_NS + ns_of(root, "elapsed_s"), true);
    add_run(profile, root);
    add_processes(profile, root, measured);
    /* The rows are sums over processes, so they belong to one only if there was no other. */
    uint32_t process = profile->processes.last_id == 1;
    for (size_t i = 0; i < json_array_size(lines); i++)
        add_line(profile, json_array_get(lines, i), process);
    timeline_add(profile, process,
                 &(struct delta_entry){.values = {
                                           [METRIC_OVERHEAD] = ns_of(root, "overhead_s"),
                                           [METRIC_GPU_BUSY] = ns_of(totals, "gpu_busy_s"),
                                           [METRIC_GPU_SPARE] = count_of(totals, "gpu_spare_bytes"),
                                       }});
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        raise_peaks(profile, scope, 0, totals);
        leak_findings_index(&profile->leaks[scope]);
        profile->leaks[scope].fixed = true;
    }
    if (measured & MEASURED_RESIDENT)
        json_rss_read(profile, root, process);
    add_sources(profile, lines);
    add_notices(profile, json_object_get(root, "notices"));
    add_loop_blocks(profile, json_object_get(root, "loop_blocks"), process);
    add_leaks(profile, json_object_get(root, "leaks"));
    json_events_read(profile, root);
    json_labels_read(profile, json_object_get(root, "labels"));
    profile->totals_only = true;
}

bool json_read_profile(struct profile *profile, FILE *in, struct error *error)
{
    json_error_t fault;
    json_t *root = json_loadf(in, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &fault);
    if (!root && ferror(in))
        return error_set(error, "%s", strerror(errno));
    if (!root)
        return error_set(error, "damaged JSON at line %d: %s", fault.line, fault.text);
    unsigned measured = MEASURED_TIME;
    bool valid = check(root, &measured, error);
    if (valid)
        fill(profile, root, measured);
    json_decref(root);
    return valid;
}
