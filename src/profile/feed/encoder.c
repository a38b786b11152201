#include "profile/feed/encoder.h"

#include <stdlib.h>
#include <unistd.h>

#include "profile/feed/definitions.h"
#include "profile/feed/put.h"
#include "profile/model/leak_review.h"
#include "profile/model/model.h"
#include "profile/model/slice_sums.h"
#include "profile/model/timeline.h"

#define CHUNK_ENTRIES 4096
#define CHUNK_BYTES (64U << 10)

struct encoder {
    struct profile *profile;
    bool greeted, announced_events;
    struct definitions definitions;
    /* For a file of a series: only what it uses is defined, and source has this much room left. */
    bool is_part;
    size_t source_room;
    /* If it goes on from another: the profile's revision and time then, and the ended processes
     * that still held memory. */
    uint64_t part_revision;
    int64_t part_ns;
    struct map holders;
    /* The next of each that the reader lacks. */
    size_t notice, source_change;
    uint64_t output_end;
    /* The profile's revisions when processes, and then all else, were last written. */
    uint64_t processes_written, rest_written;
    /* The processes that the reader takes to be running. */
    struct map running;

    struct history queue;
    /* Taken from the queue, and written up to `offset`. */
    struct slice *slice;
    size_t offset;
    struct buffer scratch;
};

static struct encoder *subscribe(struct profile *profile)
{
    struct encoder *encoder = alloc_zeroed(1, sizeof *encoder);
    *encoder = (struct encoder){.profile = profile, .definitions.profile = profile};
    timeline_seal(profile);
    ARRAY_PUSH(profile->subscribers, &encoder->queue);
    return encoder;
}

struct encoder *encoder_new(struct profile *profile)
{
    struct encoder *encoder = subscribe(profile);
    for (size_t i = 0; i < profile->history.slices.count; i++)
        history_add(&encoder->queue, profile, profile->history.slices.items[i]);
    return encoder;
}

static void start_from_baseline(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    encoder->part_revision = profile->revision;
    encoder->part_ns = profile->now_ns;
    encoder->output_end = profile->output_end;
    struct slice *baseline = slice_sums_of(profile, profile->history.slices.items,
                                           profile->history.slices.count, METRICS_OF_MEMORY_HELD,
                                           profile->now_ns - HISTORY_BASELINE_NS, profile->now_ns);
    struct span bytes = buffer_span(&baseline->entries);
    for (struct slice_entry entry = {.end = bytes.data}; entry.end < bytes.data + bytes.size;) {
        entry = slice_read(entry.end);
        map_set(&encoder->holders, entry.process, 1);
    }
    history_add(&encoder->queue, profile, baseline);
    slice_release(baseline);
}

struct encoder *encoder_new_part(struct profile *profile, bool continues, size_t source_bytes)
{
    struct encoder *encoder = continues ? subscribe(profile) : encoder_new(profile);
    encoder->is_part = true;
    encoder->source_room = source_bytes;
    encoder->source_change = profile->source_changes.count;
    if (continues)
        start_from_baseline(encoder);
    return encoder;
}

void encoder_free(struct encoder *encoder)
{
    if (!encoder)
        return;
    struct profile *profile = encoder->profile;
    size_t at = 0;
    while (profile->subscribers.items[at] != &encoder->queue)
        at++;
    profile->subscribers.items[at] = profile->subscribers.items[--profile->subscribers.count];
    history_free(&encoder->queue);
    slice_release(encoder->slice);
    definitions_free(&encoder->definitions);
    map_free(&encoder->holders);
    map_free(&encoder->running);
    buffer_free(&encoder->scratch);
    free(encoder);
}

void encoder_flush(struct encoder *encoder)
{
    timeline_seal(encoder->profile);
}

void encoder_coalesce(struct encoder *encoder, bool join_processes)
{
    history_collapse(&encoder->queue, encoder->profile,
                     join_processes ? FOLDING_PROCESSES : FOLDING_NONE);
}

/* Another collector's history can lie before the start of this one's clock. */
static uint64_t wire_time(int64_t time_ns)
{
    return (uint64_t)number_within(time_ns, 0, FEED_MAX_TIME_NS);
}

static void add_pair(struct buffer *pairs, uint64_t first, uint64_t second)
{
    uint8_t *start = buffer_reserve(pairs, (size_t)2 * VARINT_MAX_SIZE);
    buffer_commit(pairs, (size_t)(varint_write(varint_write(start, first), second) - start));
}

/* What the scratch buffer holds, which stays valid until it is next added to. */
static struct span take_scratch(struct encoder *encoder)
{
    struct span bytes = buffer_span(&encoder->scratch);
    buffer_consume(&encoder->scratch, bytes.size);
    return bytes;
}

static void write_hello(const struct profile *profile, struct buffer *out)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    uint64_t clock_ns = wire_time(clock_now() - profile->local_offset_ns);
    buffer_append(out, wire_preamble());
    PUT(out, RECORD_HELLO, hello, .role = ROLE_COLLECTOR, .clock_ns = clock_ns,
        .unix_ns = clock_ns + (uint64_t)profile->calendar_offset_ns, .host = span_of(host));
}

static void write_run(const struct profile *profile, struct buffer *out, bool with_end)
{
    PUT(out, RECORD_RUN, run, .pid = profile->pid, .start_ns = wire_time(profile->launch_ns),
        .end_ns = with_end ? wire_time(profile->exit_ns) : 0,
        .wait_status = with_end ? (unsigned)profile->wait_status : 0, .command = profile->command);
}

/* It was over before this part began. */
static bool is_left_out(const struct encoder *encoder, const struct member *member)
{
    return member->process.end_ns && member->process.end_ns < encoder->part_ns &&
           member->ending_changed <= encoder->part_revision &&
           member->defined <= encoder->part_revision &&
           !map_get(&encoder->holders, member->process.id) &&
           !map_get(&encoder->running, member->process.id);
}

static void write_process(struct encoder *encoder, struct buffer *out, const struct member *member)
{
    const struct process *process = &member->process;
    uint64_t since = encoder->processes_written;
    if (member->defined > since) {
        map_set(&encoder->running, process->id, 1);
        PUT(out, RECORD_PROCESS, process, .id = process->id,
            .key = member->key ? member->key : process->id, .pid = process->pid,
            .ppid = process->ppid, .start_ns = wire_time(process->start_ns),
            .measured = process->measured, .command = process->command,
            .python = span_of(process->python), .executable = span_of(process->executable),
            .directory = span_of(process->directory), .host = span_of(process->host),
            .age_ns = process->age_ns);
    }
    for (size_t i = 0; member->threads_changed > since && i < process->threads.count; i++) {
        const struct thread *thread = &process->threads.items[i];
        if (thread->changed > since)
            PUT(out, RECORD_THREAD, thread, process->id, thread->id, thread->tid, thread->state,
                span_of(thread->name));
    }
    if (member->status_changed > since) {
        struct record record = {.type = RECORD_STATUS, .status = process->status};
        char *title = member->title_changed > since ? profile_process_title(process) : NULL;
        record.status.process = process->id;
        record.status.time_ns = wire_time((int64_t)record.status.time_ns);
        record.status.title = span_of(title ? title : "");
        put_record(out, &record);
        free(title);
    }
    for (size_t i = 0; member->gpus.changed > since && i < member->gpus.all.count; i++) {
        struct record record = {RECORD_GPU, .gpu = member->gpus.all.items[i].reading};
        record.gpu.process = process->id;
        record.gpu.name = span_of(member->gpus.all.items[i].name);
        put_record(out, &record);
    }
    if (member->tasks_changed > since) {
        for (size_t i = 0; i < member->tasks.count; i++)
            add_pair(
                &encoder->scratch,
                definitions_need_stack(&encoder->definitions, out, member->tasks.items[i].stack),
                (uint64_t)member->tasks.items[i].count);
        PUT(out, RECORD_TASKS, tasks, process->id, wire_time(encoder->profile->now_ns),
            take_scratch(encoder));
    }
}

static void write_processes(struct encoder *encoder, struct buffer *out)
{
    const struct profile *profile = encoder->profile;
    const struct processes *processes = &profile->processes;
    if (encoder->processes_written == profile->revision)
        return;
    if (profile->run_changed > encoder->processes_written)
        write_run(profile, out, false);
    for (size_t i = 0; i < processes->members.count; i++)
        if (!is_left_out(encoder, processes->members.items[i]))
            write_process(encoder, out, processes->members.items[i]);
    encoder->processes_written = profile->revision;
}

static int compare_by_process(const void *left, const void *right)
{
    const struct slice_entry *a = left, *b = right;
    return a->process != b->process ? NUMBER_ORDER(a->process, b->process)
                                    : NUMBER_ORDER(a->start, b->start);
}

/* Writes some entries of the current slice: a record for each process. An empty slice still gives
 * one, which carries the time. */
static void write_chunk(struct encoder *encoder, struct buffer *out)
{
    const struct slice *slice = encoder->slice;
    struct span bytes = buffer_span(&slice->entries);
    struct slice_entry *entries = alloc_resize(NULL, CHUNK_ENTRIES, sizeof *entries);
    size_t count = 0, next = 0;
    for (; count < CHUNK_ENTRIES && encoder->offset < bytes.size; count++) {
        entries[count] = slice_read(bytes.data + encoder->offset);
        encoder->offset = (size_t)(entries[count].end - bytes.data);
        definitions_need_stack(&encoder->definitions, out, entries[count].stack);
    }
    qsort(entries, count, sizeof *entries, compare_by_process);
    do {
        uint32_t process = count ? entries[next].process : 0;
        for (; next < count && entries[next].process == process; next++)
            buffer_append(&encoder->scratch,
                          (struct span){entries[next].start,
                                        (size_t)(entries[next].end - entries[next].start)});
        PUT(out, RECORD_DELTA, delta, process, wire_time(slice->end_ns),
            wire_time(slice->end_ns - slice->start_ns), take_scratch(encoder));
    } while (next < count);
    free(entries);
    if (encoder->offset == bytes.size) {
        slice_release(encoder->slice);
        encoder->slice = NULL;
        encoder->offset = 0;
    }
}

/* In a part, libraries may take only half of the room that is left. */
static void write_source(struct encoder *encoder, struct buffer *out, uint32_t file_id)
{
    const struct file *file = &encoder->profile->code.files.items[file_id];
    struct source source = profile_source(encoder->profile, file_id);
    if (encoder->is_part) {
        if (!map_get(&encoder->definitions.files, file_id) || source.state == SOURCE_MISSING)
            return;
        if (source.text.size > encoder->source_room / (file->wanted ? 1 : 2))
            source = (struct source){.state = SOURCE_TOO_LARGE};
        encoder->source_room -= source.text.size;
    }
    PUT(out, RECORD_SOURCE, source, file->name, source.state, source.text);
}

/* Writes one source, notice or piece of output. False when the reader has them all. */
static bool write_text(struct encoder *encoder, struct buffer *out)
{
    const struct profile *profile = encoder->profile;
    if (encoder->notice < profile->notices.count) {
        const struct notice *notice = &profile->notices.items[encoder->notice++];
        PUT(out, RECORD_NOTICE, notice, notice->process, notice->kind, span_of(notice->text));
    } else if (encoder->source_change < profile->source_changes.count) {
        uint32_t file = profile->source_changes.items[encoder->source_change++];
        if (!definitions_is_new_file(&encoder->definitions, file))
            write_source(encoder, out, file);
    } else if (encoder->definitions.new_files.count) {
        write_source(encoder, out, definitions_take_new_file(&encoder->definitions));
    } else if (encoder->output_end < profile->output_end) {
        struct span kept = buffer_span(&profile->output);
        int64_t behind =
            number_min((int64_t)(profile->output_end - encoder->output_end), (int64_t)kept.size);
        struct span piece = {kept.data + kept.size - behind, number_min(behind, CHUNK_BYTES)};
        PUT(out, RECORD_OUTPUT, output, wire_time(profile->now_ns), piece);
        encoder->output_end = profile->output_end - (uint64_t)behind + piece.size;
    } else {
        return false;
    }
    return true;
}

static void write_peaks(struct encoder *encoder, struct buffer *out, enum scope scope)
{
    const struct profile *profile = encoder->profile;
    const struct line *lines = profile->code.lines.items;
    const struct rss_peak *rss = &profile->rss.peak;
    size_t next = 0;
    do {
        struct buffer pairs[LEDGER_KIND_COUNT] = {0};
        for (size_t count = 0; next < profile->peaked_lines.count && count < CHUNK_ENTRIES;) {
            const struct line *line = &lines[profile->peaked_lines.items[next++]];
            if (line->peak_changed <= encoder->rest_written ||
                line->peak_changed <= encoder->part_revision)
                continue;
            definitions_need_frame(&encoder->definitions, out, line->frame);
            for (int kind = 0; kind < LEDGER_KIND_COUNT; kind++)
                if (line->peak[kind][scope])
                    add_pair(&pairs[kind], line->frame, (uint64_t)line->peak[kind][scope]);
            count++;
        }
        PUT(out, RECORD_PEAKS, peaks, .total = (uint64_t)lines[0].peak[LEDGER_LIVE][scope],
            .scope = span_of(profile->scope_names[scope]),
            .lines = buffer_span(&pairs[LEDGER_LIVE]),
            .resident_total = (uint64_t)lines[0].peak[LEDGER_RESIDENT][scope],
            .resident_lines = buffer_span(&pairs[LEDGER_RESIDENT]),
            .rss_peak_bytes = (uint64_t)rss->bytes, .time_ns = wire_time(rss->time_ns),
            .rss_bytes = (uint64_t)rss->parts.total, .lines_bytes = (uint64_t)rss->parts.lines,
            .library_bytes = (uint64_t)rss->parts.library, .kept_bytes = (uint64_t)rss->parts.kept,
            .gpu_total = (uint64_t)lines[0].peak[LEDGER_GPU][scope],
            .gpu_lines = buffer_span(&pairs[LEDGER_GPU]));
        for (int kind = 0; kind < LEDGER_KIND_COUNT; kind++)
            buffer_free(&pairs[kind]);
    } while (next < profile->peaked_lines.count);
}

static void write_leak(struct encoder *encoder, struct buffer *out, struct span scope,
                       const struct logged_leak *entry)
{
    const struct leak *leak = &entry->leak;
    for (size_t i = 0; i < entry->types.count; i++) {
        struct object_type type = entry->types.items[i];
        add_pair(&encoder->scratch, definitions_need_name(&encoder->definitions, out, type.name),
                 (uint64_t)type.count);
        uint8_t *start = buffer_reserve(&encoder->scratch, VARINT_MAX_SIZE);
        buffer_commit(&encoder->scratch,
                      (size_t)(varint_write(start, (uint64_t)type.bytes) - start));
    }
    uint32_t frame = encoder->profile->code.lines.items[leak->line_id].frame;
    definitions_need_frame(&encoder->definitions, out, frame);
    PUT(out, leak->on_gpu ? RECORD_GPU_LEAK : RECORD_LEAK, leak, scope, frame, entry->process,
        entry->pid, entry->state, (uint64_t)number_from_double(leak->likelihood * 1e6),
        (uint64_t)number_from_double(leak->bytes_per_s), (uint64_t)leak->span_ns,
        (uint64_t)leak->grown_bytes, (uint64_t)leak->blocks_born, (uint64_t)leak->blocks_freed,
        take_scratch(encoder), wire_time(entry->start_ns));
}

static void write_leaks(struct encoder *encoder, struct buffer *out, enum scope scope)
{
    const struct leak_log *log = &encoder->profile->leak_logs[scope];
    struct span name = span_of(encoder->profile->scope_names[scope]);
    bool afresh = !encoder->rest_written || log->dropped > encoder->rest_written;
    if (afresh)
        PUT(out, RECORD_LEAK, leak, .scope = name);
    for (size_t i = 0; i < log->all.count; i++)
        if ((afresh || log->all.items[i].changed > encoder->rest_written) &&
            (log->all.items[i].changed > encoder->part_revision ||
             log->all.items[i].state == LEAK_GROWING))
            write_leak(encoder, out, name, &log->all.items[i]);
}

static void write_exits(struct encoder *encoder, struct buffer *out)
{
    struct map running = {0};
    for (size_t i = 0; i < encoder->running.capacity; i++) {
        struct map_slot slot = encoder->running.slots[i];
        if (!slot.value)
            continue;
        const struct process *process = profile_process(encoder->profile, (uint32_t)slot.key);
        if (process && !process->end_ns)
            map_set(&running, slot.key, 1);
        else if (!process)
            PUT(out, RECORD_EXIT, exit, .process = slot.key,
                .time_ns = wire_time(encoder->profile->now_ns));
    }
    const struct processes *processes = &encoder->profile->processes;
    for (size_t i = 0; i < processes->members.count; i++) {
        const struct member *member = processes->members.items[i];
        const struct process *process = &member->process;
        if (process->end_ns && !is_left_out(encoder, member) &&
            (member->ending_changed > encoder->rest_written ||
             map_get(&encoder->running, process->id)))
            PUT(out, RECORD_EXIT, exit, process->id, wire_time(process->end_ns),
                process->ending.fate, (uint64_t)process->ending.signal, process->ending.oom);
    }
    map_free(&encoder->running);
    encoder->running = running;
}

static void write_loop_blocks(struct encoder *encoder, struct buffer *out)
{
    const struct profile *profile = encoder->profile;
    for (size_t i = 0; i < profile->blocks.count; i++) {
        const struct stored_block *block = &profile->blocks.items[i];
        if (block->changed <= encoder->rest_written || block->changed <= encoder->part_revision)
            continue;
        struct record record = {RECORD_LOOP_BLOCK, .loop_block = block->record};
        record.loop_block.start_ns = wire_time((int64_t)block->record.start_ns);
        definitions_need_stack(&encoder->definitions, out, (uint32_t)block->record.stack);
        put_record(out, &record);
    }
}

static void write_events(struct encoder *encoder, struct buffer *out)
{
    const struct event_log *log = &encoder->profile->events;
    for (size_t i = 0; i < log->all.count; i++) {
        const struct logged_event *event = &log->all.items[i];
        const struct process *process = profile_process(encoder->profile, event->process);
        bool lasts = !event->end_ns && process && !process->end_ns;
        if (event->changed <= encoder->rest_written ||
            (event->changed <= encoder->part_revision && !lasts))
            continue;
        definitions_need_frame(&encoder->definitions, out, event->frame);
        PUT(out, RECORD_EVENT, event, event->process, event->kind, wire_time(event->start_ns),
            wire_time(event->end_ns), event->frame, (uint64_t)event->size, span_of(event->text));
    }
}

/* Endings come last, so that a reader who stops at them has everything. */
static void write_rest(struct encoder *encoder, struct buffer *out)
{
    const struct profile *profile = encoder->profile;
    uint64_t since = encoder->rest_written;
    for (int scope = 0; profile->peaks_changed > since && scope < SCOPE_COUNT; scope++)
        write_peaks(encoder, out, scope);
    if (profile->blocks_changed > since)
        write_loop_blocks(encoder, out);
    if (profile->events.changed > since)
        write_events(encoder, out);
    for (int scope = 0; scope < SCOPE_COUNT; scope++)
        write_leaks(encoder, out, scope);
    if (profile->processes.last_ended > since)
        write_exits(encoder, out);
    if (profile->exit_ns && profile->run_changed > since)
        write_run(profile, out, true);
    encoder->rest_written = profile->revision;
}

/* An ending moves a reader's clock, so the costs up to then must go first. */
static bool has_unsent_ending(const struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    return profile->run_changed > encoder->rest_written || profile_run(profile).finished ||
           profile->processes.last_ended > encoder->rest_written;
}

bool encoder_write(struct encoder *encoder, struct buffer *out, size_t limit)
{
    if (!encoder->greeted)
        write_hello(encoder->profile, out);
    encoder->greeted = true;
    leak_review(encoder->profile);
    if (has_unsent_ending(encoder))
        encoder_flush(encoder);
    while (buffer_span(out).size < limit) {
        if (encoder->slice) {
            write_chunk(encoder, out);
            continue;
        }
        if (!encoder->announced_events)
            PUT(out, RECORD_EVENT, event, .kind = EVENT_NONE);
        encoder->announced_events = true;
        if (!encoder->is_part && definitions_write_next(&encoder->definitions, out))
            continue;
        write_processes(encoder, out);
        encoder->slice = history_take(&encoder->queue);
        if (!encoder->slice && !write_text(encoder, out)) {
            write_rest(encoder, out);
            if (!encoder->definitions.new_files.count)
                return true;
        }
    }
    return false;
}
