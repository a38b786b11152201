#include <signal.h>
#include <stdlib.h>

#include "profile/feed/application.h"
#include "profile/feed/feed_state.h"
#include "profile/model/collect.h"
#include "profile/model/marks.h"
#include "profile/model/timeline.h"

#define MAX_PATH_SIZE 4096
#define MAX_TYPE_NAME_SIZE 255
#define MAX_TASK_GROUPS 65536

static bool is_relayed(const struct feed *feed)
{
    return feed->role == ROLE_COLLECTOR;
}

/* A collector also speaks of processes that are no longer listed; those give NULL. */
static bool find_member(const struct feed *feed, uint64_t id, struct member **member,
                        struct error *error)
{
    uint32_t known = feed_process(feed, id);
    *member = processes_find(feed->profile, known);
    return known || is_relayed(feed) || feed_undefined(error, "process", id);
}

static bool find_stack(const struct feed *feed, uint64_t id, uint32_t *stack, struct error *error)
{
    *stack = feed_stack(feed, id);
    return *stack || feed_undefined(error, "stack", id);
}

static void forget_unlisted(struct feed *feed)
{
    struct map listed = {0};
    for (size_t i = 0; i < feed->processes.capacity; i++) {
        struct map_slot slot = feed->processes.slots[i];
        if (slot.value && processes_find(feed->profile, (uint32_t)slot.value))
            map_set(&listed, slot.key, slot.value);
    }
    map_free(&feed->processes);
    feed->processes = listed;
}

static bool take_process(struct feed *feed, struct record_process record, struct error *error)
{
    struct profile *profile = feed->profile;
    int64_t start_ns;
    if (!feed_time(feed, record.start_ns, &start_ns, error))
        return false;
    if (!record.id || record.command.size > FEED_MAX_COMMAND_SIZE ||
        (record.python.size | record.executable.size | record.directory.size | record.host.size) >=
            (size_t)2 * MAX_PATH_SIZE)
        return error_set(error, "damaged stream: a process has no id, or a name over the limit");
    if (profile->processes.live >= FEED_MAX_LIVE_PROCESSES)
        return error_set(error, "over the limit of %u live processes", FEED_MAX_LIVE_PROCESSES);
    record.start_ns = (uint64_t)start_ns;
    if (!record.host.size)
        record.host = span_of(feed->host);
    struct member *member = processes_start(profile, &record, is_relayed(feed));
    if (!is_relayed(feed))
        application_find(member, record.command, &feed->reader);
    member->feed = feed->serial;
    feed->current_process = member->process.id;
    if (feed->processes.count > 2 * profile->processes.members.count + 64)
        forget_unlisted(feed);
    map_set(&feed->processes, record.id, member->process.id);
    return true;
}

static bool check_values(const struct delta_entry *entry, struct error *error)
{
    const uint64_t may_fall = METRICS_OF_MEMORY_HELD | METRIC_BIT(METRIC_LIVE_RISE) |
                              METRIC_BIT(METRIC_LIVE_AT_PEAK) | METRIC_BIT(METRIC_GPU_LIVE_RISE) |
                              METRIC_BIT(METRIC_GPU_LIVE_AT_PEAK);
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        int64_t value = entry->values[metric];
        if (value < 0 && (value == INT64_MIN || !(may_fall & METRIC_BIT(metric))))
            return error_set(error, "damaged stream: a cost is negative");
    }
    return true;
}

static uint32_t thread_of(uint64_t thread)
{
    return thread > UINT32_MAX ? THREAD_SHORT_LIVED : (uint32_t)thread;
}

/* Not so if the label is also further out, or was lost as the stack was shortened. */
static bool enters_label(const struct profile *profile, uint32_t stack)
{
    uint32_t label = model_frame(profile, stack)->label;
    return label && profile->labels.paths.items[model_label_path(profile, stack)].label == label;
}

/* `entry` has the profile's stack, or 0 where the agent could not tell. */
static void charge(struct feed *feed, struct member *member, struct delta_entry *entry)
{
    struct profile *profile = feed->profile;
    if (!entry->stack && !is_relayed(feed))
        entry->stack = profile->stacks.omitted;
    int64_t *values = entry->values;
    if ((values[METRIC_CALLS] || values[METRIC_CALLS_SEEN] || values[METRIC_CALLS_SEEN_AGAIN]) &&
        !enters_label(profile, (uint32_t)entry->stack))
        values[METRIC_CALLS] = values[METRIC_CALLS_SEEN] = values[METRIC_CALLS_SEEN_AGAIN] = 0;
    if (member)
        processes_see_thread_cost(profile, member, entry);
    if (member && !is_relayed(feed)) {
        audit_charge(&member->audit, entry);
        ledger_charge(profile, member, entry, &feed->batch);
    } else {
        ledger_relay(profile, member ? member->process.id : 0, entry, &feed->batch);
    }
}

static bool resolve_entry(const struct feed *feed, struct delta_entry *entry, struct error *error)
{
    uint32_t stack = 0;
    if (entry->stack && !find_stack(feed, entry->stack, &stack, error))
        return false;
    entry->stack = stack;
    entry->thread = thread_of(entry->thread);
    return check_values(entry, error);
}

bool feed_read_entry(const struct feed *feed, struct span *entries, struct delta_entry *entry,
                     struct error *error)
{
    return delta_read(entries, entry)
               ? resolve_entry(feed, entry, error)
               : error_set(error, "damaged stream: a delta's entries cannot be read");
}

bool feed_interval(const struct feed *feed, const struct record_delta *delta, int64_t *start_ns,
                   int64_t *end_ns, struct error *error)
{
    if (!feed_time(feed, delta->end_ns, end_ns, error))
        return false;
    if (delta->duration_ns > FEED_MAX_TIME_NS)
        return error_set(error, "damaged stream: an interval is over the limit of 18 years");
    *start_ns = *end_ns - (int64_t)delta->duration_ns;
    return true;
}

bool feed_charge(struct feed *feed, uint64_t process, const struct delta_entry *entry,
                 const struct native_frame *frames, size_t frame_count, struct error *error)
{
    struct profile *profile = feed->profile;
    struct delta_entry own = *entry;
    struct member *member;
    if (!find_member(feed, process, &member, error) || !resolve_entry(feed, &own, error))
        return false;
    for (size_t i = 0; i < frame_count; i++) {
        struct frame_key key = {
            .kind = frames[i].kind,
            .file_name = code_name(profile, span_of(frames[i].file)),
            .function_name = code_name(profile, span_of(frames[i].function)),
        };
        own.stack = stacks_intern(profile, (uint32_t)own.stack, code_frame(profile, key));
    }
    charge(feed, member, &own);
    return true;
}

static bool take_delta(struct feed *feed, const struct record_delta *delta, struct error *error)
{
    struct profile *profile = feed->profile;
    struct member *member;
    int64_t start_ns = 0, end_ns = 0;
    if (!find_member(feed, delta->process, &member, error) ||
        !feed_interval(feed, delta, &start_ns, &end_ns, error))
        return false;
    if (delta->end_ns != feed->batch_end_ns ||
        (delta->process != feed->batch_process && !is_relayed(feed)))
        ledger_settle(profile, &feed->batch);
    feed->batch_end_ns = delta->end_ns;
    feed->batch_process = delta->process;
    if (member)
        member->heard_ns = number_max(member->heard_ns, end_ns);
    else if (delta->entries.size && profile->processes.last_id <= PROFILE_MAX_ENDED_PROCESSES)
        model_warn_folded(profile);
    if (member && !is_relayed(feed))
        audit_see_delta(&member->audit, start_ns > member->process.start_ns);
    processes_release_lingering(profile);
    timeline_enter(profile, start_ns, end_ns, is_relayed(feed));
    for (struct span rest = delta->entries; rest.size;) {
        struct delta_entry entry;
        if (!feed_read_entry(feed, &rest, &entry, error))
            return false;
        charge(feed, member, &entry);
    }
    return true;
}

static int64_t clamped(uint64_t value)
{
    return value > INT64_MAX ? INT64_MAX : (int64_t)value;
}

static unsigned measured_by(uint64_t flags)
{
    return (flags & STATUS_GPU_TRACED ? MEASURED_GPU | MEASURED_GPU_COPY : 0) |
           (flags & STATUS_GPU_ESTIMATED ? MEASURED_GPU : 0) |
           (flags & STATUS_GPU_MEMORY ? MEASURED_GPU_MEMORY : 0) |
           (flags & STATUS_GPU_IDLE ? MEASURED_GPU_IDLE : 0);
}

static bool take_status(struct feed *feed, struct member *member, struct record_status status,
                        struct error *error)
{
    struct profile *profile = feed->profile;
    int64_t time_ns;
    if (!feed_time(feed, status.time_ns, &time_ns, error))
        return false;
    if (!is_relayed(feed)) {
        int64_t spent_ns =
            clamped(status.overhead_ns) - clamped(member->process.status.overhead_ns);
        timeline_add(profile, member->process.id,
                     &(struct delta_entry){.values[METRIC_OVERHEAD] = number_max(spent_ns, 0)});
        status.limit_bytes = member->process.status.limit_bytes;
        status.limit_group = member->process.status.limit_group;
        audit_check(&member->audit, &status, &member->process.status);
        gpu_memory_set_spare(profile, member, clamped(status.gpu_spare_bytes));
    }
    profile_set_title(profile, member->process.id, status.title);
    status.title = (struct span){0};
    status.process = member->process.id;
    status.time_ns = (uint64_t)time_ns;
    member->process.status = status;
    if (!is_relayed(feed))
        rss_follow_status(profile, member);
    member->status_changed = ++profile->revision;
    profile->processes.flags |= (unsigned)status.flags;
    processes_measure(profile, member, measured_by(status.flags));
    return true;
}

static bool take_gpu_oom(struct feed *feed, struct member *member, const struct record_gpu_oom *oom,
                         struct error *error)
{
    uint32_t stack = feed->profile->stacks.omitted;
    int64_t time_ns;
    if (is_relayed(feed))
        return error_set(error, "only an agent may say that device memory ran out");
    if ((oom->stack && !find_stack(feed, oom->stack, &stack, error)) ||
        !feed_time(feed, oom->time_ns, &time_ns, error))
        return false;
    if (!member)
        return true;
    /* It may die before its next status. */
    processes_measure(feed->profile, member, MEASURED_GPU_MEMORY);
    gpu_memory_set_spare(feed->profile, member, clamped(oom->spare_bytes));
    gpu_memory_run_out(feed->profile, member, stack, time_ns, clamped(oom->wanted_bytes));
    return true;
}

static bool take_tasks(struct feed *feed, struct member *member, struct span groups,
                       struct error *error)
{
    member->tasks.count = 0;
    member->tasks_changed = ++feed->profile->revision;
    while (groups.size && member->tasks.count < MAX_TASK_GROUPS) {
        uint64_t id, count;
        uint32_t stack;
        if (!varint_read(&groups, &id) || !varint_read(&groups, &count) || count > UINT32_MAX)
            return error_set(error, "damaged stream: a list of tasks cannot be read");
        if (!find_stack(feed, id, &stack, error))
            return false;
        ARRAY_PUSH(member->tasks, (struct waiting_tasks){stack, (int64_t)count});
    }
    return true;
}

/* A kernel runs cells in its loop on purpose. A loop that a cell runs for itself is another. */
static bool is_in_cell(const struct profile *profile, uint32_t stack)
{
    for (; stack; stack = model_stack(profile, stack)->parent) {
        struct span file =
            span_of(code_text(&profile->code, model_frame(profile, stack)->key.file_name));
        if (span_ends_with(file, "/asyncio/events.py") ||
            span_ends_with(file, "/asyncio/runners.py"))
            return false;
        if (span_ends_with(file, "/IPython/core/interactiveshell.py"))
            return true;
    }
    return false;
}

static bool take_loop_block(struct feed *feed, const struct member *member,
                            struct record_loop_block block, struct error *error)
{
    uint32_t stack;
    int64_t start_ns;
    if (!find_stack(feed, block.stack, &stack, error) ||
        !feed_time(feed, block.start_ns, &start_ns, error))
        return false;
    if ((block.duration_ns | block.earlier_count | block.earlier_total_ns |
         block.earlier_longest_ns) > FEED_MAX_TIME_NS)
        return error_set(error, "damaged stream: a loop block is over the limit of 18 years");
    if (!is_relayed(feed) && is_in_cell(feed->profile, stack))
        return true;
    block.process = member ? member->process.id : 0;
    block.thread = thread_of(block.thread);
    block.stack = stack;
    block.start_ns = (uint64_t)start_ns;
    model_add_loop_block(feed->profile, &block);
    return true;
}

static bool take_source(struct feed *feed, const struct record_source *source, struct error *error)
{
    uint32_t name;
    if (!feed_name(feed, source->file, &name, error))
        return false;
    enum source_state state =
        source->state > SOURCE_TOO_LARGE ? SOURCE_MISSING : (enum source_state)source->state;
    uint32_t file = code_file(feed->profile, name);
    /* The collector has already chosen what is worth the room. */
    feed->profile->code.files.items[file].wanted = true;
    profile_set_source(feed->profile, file, state, source->text);
    return true;
}

static bool take_run(struct feed *feed, struct record_run run, struct error *error)
{
    struct profile *profile = feed->profile;
    int64_t start_ns, end_ns;
    if (!feed_time(feed, run.start_ns, &start_ns, error) ||
        !feed_time(feed, run.end_ns, &end_ns, error))
        return false;
    /* Of several collectors, the first to have launched something names the run. */
    if (profile->run_changed && profile->run_feed != feed->serial)
        return true;
    profile->run_feed = feed->serial;
    run.start_ns = (uint64_t)start_ns;
    run.end_ns = run.end_ns ? (uint64_t)end_ns : 0;
    profile_set_run(profile, &run);
    return true;
}

static bool take_line_peaks(struct feed *feed, enum ledger_kind kind, enum scope scope,
                            struct span pairs, struct error *error)
{
    struct profile *profile = feed->profile;
    while (pairs.size) {
        uint64_t id, bytes;
        if (!varint_read(&pairs, &id) || !varint_read(&pairs, &bytes))
            return error_set(error, "damaged stream: a list of peaks cannot be read");
        uint32_t frame = feed_lookup(&feed->frames, id);
        if (!frame)
            return feed_undefined(error, "frame", id);
        ledger_raise_peak(profile, kind, scope, profile->code.frames.items[frame].line,
                          clamped(bytes));
    }
    return true;
}

bool feed_rss_peak(const struct feed *feed, const struct record_peaks *peaks, struct rss_peak *peak,
                   struct error *error)
{
    *peak = (struct rss_peak){
        .bytes = clamped(peaks->rss_peak_bytes),
        .parts = {.total = clamped(peaks->rss_bytes),
                  .lines = clamped(peaks->lines_bytes),
                  .library = clamped(peaks->library_bytes),
                  .kept = clamped(peaks->kept_bytes)},
    };
    return feed_time(feed, peaks->time_ns, &peak->time_ns, error);
}

static bool take_peaks(struct feed *feed, const struct record_peaks *peaks, struct error *error)
{
    struct profile *profile = feed->profile;
    struct rss_peak peak;
    if (!feed_rss_peak(feed, peaks, &peak, error))
        return false;
    rss_relay_peak(profile, &feed->rss_peak, &peak);
    if (is_relayed(feed))
        marks_follow(profile, peaks->scope, &feed->marks);
    const uint64_t totals[LEDGER_KIND_COUNT] = {peaks->total, peaks->resident_total,
                                                peaks->gpu_total};
    const struct span lines[LEDGER_KIND_COUNT] = {peaks->lines, peaks->resident_lines,
                                                  peaks->gpu_lines};
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        for (int kind = 0; kind < LEDGER_KIND_COUNT; kind++) {
            ledger_raise_peak(profile, kind, scope, 0, clamped(totals[kind]));
            if (span_equal(peaks->scope, span_of(profile->scope_names[scope])) &&
                !take_line_peaks(feed, kind, scope, lines[kind], error))
                return false;
        }
    }
    return true;
}

static bool take_block_type(struct feed *feed, struct member *member,
                            const struct record_block_type *record, struct error *error)
{
    uint32_t stack;
    if (record->change == TYPE_RESET)
        type_tally_free(&member->types);
    if (record->change > TYPE_FREED || record->name.size > MAX_TYPE_NAME_SIZE)
        return true;
    if (!find_stack(feed, record->stack, &stack, error))
        return false;
    type_tally_change(&member->types, feed->profile, stack, record);
    return true;
}

static bool read_types(const struct feed *feed, struct span triples, struct object_types *types,
                       struct error *error)
{
    while (triples.size) {
        uint64_t id, count, bytes;
        uint32_t name;
        if (!varint_read(&triples, &id) || !varint_read(&triples, &count) ||
            !varint_read(&triples, &bytes))
            return error_set(error, "damaged stream: a list of types cannot be read");
        if (!feed_name(feed, id, &name, error))
            return false;
        object_types_add(types, (struct object_type){name, clamped(count), clamped(bytes)});
    }
    return true;
}

static bool take_leak(struct feed *feed, const struct record_leak *record, bool on_gpu,
                      struct error *error)
{
    struct profile *profile = feed->profile;
    uint32_t frame = feed_lookup(&feed->frames, record->frame);
    if (record->frame && !frame)
        return feed_undefined(error, "frame", record->frame);
    struct logged_leak leak = {
        .leak = {.line_id = profile->code.frames.items[frame].line,
                 .on_gpu = on_gpu,
                 .likelihood = (double)number_min(clamped(record->likelihood_ppm), 1000000) / 1e6,
                 .bytes_per_s = (double)clamped(record->bytes_per_s),
                 .span_ns = clamped(record->span_ns),
                 .grown_bytes = clamped(record->grown_bytes),
                 .blocks_born = clamped(record->blocks_born),
                 .blocks_freed = clamped(record->blocks_freed)},
        .process = feed_process(feed, record->process),
        .pid = record->pid,
        .state = record->state > LEAK_STOPPED ? LEAK_STOPPED : (enum leak_state)record->state,
        .feed = feed->serial,
    };
    if (!read_types(feed, record->types, &leak.types, error) ||
        (record->start_ns && !feed_time(feed, record->start_ns, &leak.start_ns, error)))
        return false;
    marks_follow(profile, record->scope, &feed->marks);
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        if (!span_equal(record->scope, span_of(profile->scope_names[scope])))
            continue;
        if (!frame)
            leak_log_restate(profile, scope, feed->serial);
        else if (leak.leak.line_id)
            leak_log_put(profile, scope, leak);
    }
    return true;
}

static bool take_event(struct feed *feed, const struct record_event *record, struct error *error)
{
    struct logged_event event = {.kind = (enum event_kind)record->kind,
                                 .process = feed_process(feed, record->process),
                                 .frame = feed_lookup(&feed->frames, record->frame),
                                 .size = clamped(record->size)};
    feed->profile->events.stated = true;
    if (record->kind == EVENT_NONE || record->kind >= EVENT_KIND_COUNT)
        return true;
    if (record->frame && !event.frame)
        return feed_undefined(error, "frame", record->frame);
    if (!feed_time(feed, record->start_ns, &event.start_ns, error) ||
        (record->end_ns && !feed_time(feed, record->end_ns, &event.end_ns, error)))
        return false;
    if (record->text.size)
        memcpy(event.text, record->text.data,
               (size_t)number_min((int64_t)record->text.size, sizeof event.text - 1));
    event_log_put(feed->profile, event);
    return true;
}

static bool take_exit(struct feed *feed, struct member *member, const struct record_exit *record,
                      struct error *error)
{
    int64_t time_ns;
    if (!feed_time(feed, record->time_ns, &time_ns, error))
        return false;
    if (!member)
        return true;
    uint32_t id = member->process.id;
    processes_end(feed->profile, member, time_ns);
    struct ending ending = {
        .fate = record->fate > FATE_KILLED ? FATE_UNKNOWN : (enum fate)record->fate,
        .signal = record->signal < NSIG ? (int)record->signal : 0,
        .oom = record->oom > OOM_YES ? OOM_UNKNOWN : (enum oom)record->oom,
    };
    if (is_relayed(feed) && ending.fate)
        profile_set_ending(feed->profile, id, ending);
    return true;
}

/* Every record that comes here starts with its process. */
static bool take_process_event(struct feed *feed, const struct record *record, struct error *error)
{
    struct profile *profile = feed->profile;
    struct member *member = NULL;
    bool anonymous = record->type == RECORD_NOTICE && !record->notice.process;
    if (!anonymous && !find_member(feed, record->exit.process, &member, error))
        return false;
    switch (record->type) {
    case RECORD_NOTICE:
        profile_add_notice(profile, member ? member->process.id : 0,
                           record->notice.kind > NOTICE_ERROR ? NOTICE_INFO : record->notice.kind,
                           record->notice.text);
        return true;
    case RECORD_LOOP_BLOCK:
        return take_loop_block(feed, member, record->loop_block, error);
    case RECORD_THREAD:
        if (member)
            processes_set_thread(profile, member, &record->thread);
        return true;
    case RECORD_STATUS:
        return !member || take_status(feed, member, record->status, error);
    case RECORD_GPU:
        if (member)
            gpus_set(&member->gpus, &record->gpu, ++profile->revision);
        return true;
    case RECORD_GPU_OOM:
        return take_gpu_oom(feed, member, &record->gpu_oom, error);
    case RECORD_BLOCK_TYPE:
        return !member || take_block_type(feed, member, &record->block_type, error);
    case RECORD_TASKS:
        return !member || take_tasks(feed, member, record->tasks.groups, error);
    default:
        return take_exit(feed, member, &record->exit, error);
    }
}

bool feed_event(struct feed *feed, const struct record *record, struct error *error)
{
    if (record->type == RECORD_DELTA)
        return take_delta(feed, &record->delta, error);
    /* Threads are defined between the records of one interval. */
    if (record->type != RECORD_THREAD)
        ledger_settle(feed->profile, &feed->batch);
    if (record->type == RECORD_PEAKS && !is_relayed(feed))
        return error_set(error, "only a collector may state peaks");
    switch (record->type) {
    case RECORD_PROCESS:
        return take_process(feed, record->process, error);
    case RECORD_SOURCE:
        return take_source(feed, &record->source, error);
    case RECORD_OUTPUT:
        profile_add_output(feed->profile, record->output.bytes);
        return true;
    case RECORD_RUN:
        return take_run(feed, record->run, error);
    case RECORD_LEAK:
    case RECORD_GPU_LEAK:
        return is_relayed(feed)
                   ? take_leak(feed, &record->leak, record->type == RECORD_GPU_LEAK, error)
                   : error_set(error, "only a collector may state leaks");
    case RECORD_EVENT:
        return is_relayed(feed) ? take_event(feed, &record->event, error)
                                : error_set(error, "only a collector may state events");
    case RECORD_PEAKS:
        return take_peaks(feed, &record->peaks, error);
    default:
        return take_process_event(feed, record, error);
    }
}

void feed_close(struct feed *feed, int64_t time_ns)
{
    ledger_settle(feed->profile, &feed->batch);
    for (size_t i = 0; i < feed->processes.capacity; i++) {
        uint32_t id = (uint32_t)feed->processes.slots[i].value;
        struct member *member = processes_find(feed->profile, id);
        /* A process that has come back on a new connection lives on. */
        if (!member || member->feed != feed->serial)
            continue;
        member->is_cut_off |= is_relayed(feed) && !member->process.end_ns;
        processes_close_audit(feed->profile, member,
                              is_relayed(feed) ? CAUSE_STOPPED_WATCHING : CAUSE_CUT_SHORT);
        processes_end(feed->profile, member, time_ns ? time_ns : member->heard_ns);
    }
}
