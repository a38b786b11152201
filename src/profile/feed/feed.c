#include "profile/feed/feed.h"

#include <inttypes.h>
#include <stdlib.h>

#include "profile/feed/admission.h"
#include "profile/feed/feed_state.h"
#include "wire/codec.h"

#define MAX_HOST_SIZE 255

struct feed *feed_new(struct profile *profile, feed_handler *handler, void *context)
{
    struct feed *feed = alloc_zeroed(1, sizeof *feed);
    *feed = (struct feed){
        .profile = profile,
        .handler = handler,
        .context = context,
        .serial = ++profile->last_feed,
    };
    return feed;
}

void feed_free(struct feed *feed)
{
    if (!feed)
        return;
    ledger_settle(feed->profile, &feed->batch);
    buffer_free(&feed->partial);
    map_free(&feed->processes);
    for (size_t id = 0; id < feed->waiting.count; id++)
        free(feed->waiting.items[id]);
    free(feed->waiting.items);
    free(feed->host);
    free(feed->marks);
    free(feed->names.ids.items);
    free(feed->frames.ids.items);
    free(feed->stacks.ids.items);
    ledger_free_batch(&feed->batch);
    free(feed);
}

void feed_set_source_reader(struct feed *feed, struct source_reader reader)
{
    feed->reader = reader;
}

bool feed_is_mid_record(const struct feed *feed)
{
    return buffer_span(&feed->partial).size > 0;
}

enum role feed_role(const struct feed *feed)
{
    return feed->role;
}

uint32_t feed_process(const struct feed *feed, uint64_t id)
{
    return (uint32_t)map_get(&feed->processes, id);
}

uint32_t feed_stack(const struct feed *feed, uint64_t id)
{
    return feed_lookup(&feed->stacks, id);
}

bool feed_undefined(struct error *error, const char *what, uint64_t id)
{
    return error_set(error, "damaged stream: %s %" PRIu64 " is used before it is defined", what,
                     id);
}

bool feed_time(const struct feed *feed, uint64_t time, int64_t *time_ns, struct error *error)
{
    if (time > FEED_MAX_TIME_NS)
        return error_set(error, "damaged stream: a time is over the limit of 18 years");
    *time_ns = (int64_t)time + feed->offset_ns;
    return true;
}

static char *waiting_text(const struct feed *feed, uint64_t id)
{
    return id < feed->waiting.count ? feed->waiting.items[id] : NULL;
}

bool feed_name(const struct feed *feed, uint64_t id, uint32_t *name, struct error *error)
{
    uint32_t stored = feed_lookup(&feed->names, id);
    *name = stored ? stored - 1 : 0;
    if (waiting_text(feed, id))
        *name = code_name(feed->profile, span_of(waiting_text(feed, id)));
    return stored || !id || feed_undefined(error, "string", id);
}

static bool check_id(uint64_t id, const char *what, struct error *error)
{
    return (id && id <= FEED_MAX_ID) ||
           error_set(error, "damaged stream: %s id %" PRIu64 " is not from 1 to %u", what, id,
                     FEED_MAX_ID);
}

static bool define(struct id_table *table, uint64_t id, uint32_t value)
{
    if (id >= table->ids.count) {
        ARRAY_RESERVE(table->ids, id + 1);
        table->ids.count = id + 1;
    }
    table->ids.items[id] = value;
    return true;
}

/* The first collector's clock becomes the profile's. Another's is matched to it by when each HELLO
 * came, since calendars can disagree; but recordings have only their calendars. */
static void match_collector(struct feed *feed, const struct record_hello *hello)
{
    struct profile *profile = feed->profile;
    int64_t local_offset_ns = clock_now() - (int64_t)hello->clock_ns;
    if (profile->greeted && feed->excerpt) {
        int64_t calendar_ns =
            (int64_t)(hello->unix_ns % (INT64_MAX / 2)) - (int64_t)hello->clock_ns;
        feed->offset_ns = number_within(calendar_ns - profile->calendar_offset_ns,
                                        -FEED_MAX_TIME_NS, FEED_MAX_TIME_NS);
        return;
    }
    if (profile->greeted) {
        feed->offset_ns = local_offset_ns - profile->local_offset_ns;
        return;
    }
    profile->greeted = true;
    profile->local_offset_ns = local_offset_ns;
    if (hello->unix_ns <= INT64_MAX / 2)
        profile->calendar_offset_ns = (int64_t)hello->unix_ns - (int64_t)hello->clock_ns;
}

/* An agent shares this machine's calendar, and its clock too unless it has a time namespace. */
static void match_agent(struct feed *feed, const struct record_hello *hello)
{
    if (!hello->unix_ns || hello->unix_ns > INT64_MAX / 2)
        return;
    int64_t offset_ns = ((int64_t)hello->unix_ns - (int64_t)hello->clock_ns) -
                        (clock_read(CLOCK_REALTIME) - clock_now());
    int64_t age_ns = clock_now() - (int64_t)hello->clock_ns;
    bool shares_clock = age_ns >= 0 && age_ns < NS_PER_S;
    if (!shares_clock && llabs(offset_ns) > NS_PER_S && llabs(offset_ns) < FEED_MAX_TIME_NS)
        feed->offset_ns = offset_ns;
}

static bool take_hello(struct feed *feed, const struct record_hello *hello, struct error *error)
{
    int64_t clock_ns;
    if (feed->role)
        return error_set(error, "damaged stream: it has a second HELLO");
    if (hello->role < ROLE_AGENT || hello->role > ROLE_KEEPER)
        return error_set(error, "unknown role %" PRIu64 "; upgrade pytop", hello->role);
    if (!feed_time(feed, hello->clock_ns, &clock_ns, error))
        return false;
    feed->role = (enum role)hello->role;
    struct span host = {hello->host.data, number_min((int64_t)hello->host.size, MAX_HOST_SIZE)};
    feed->host = alloc_text(host);
    if (feed->role == ROLE_COLLECTOR)
        match_collector(feed, hello);
    else
        match_agent(feed, hello);
    return true;
}

static bool take_string(struct feed *feed, const struct record_string *string, struct error *error)
{
    if (string->text.size > FEED_MAX_NAME_SIZE)
        return error_set(error, "damaged stream: a name is over the limit of %u KB",
                         FEED_MAX_NAME_SIZE >> 10);
    if (!check_id(string->id, "string", error))
        return false;
    char *before = waiting_text(feed, string->id);
    if (before) {
        feed->waiting_bytes -= strlen(before);
        free(before);
        feed->waiting.items[string->id] = NULL;
    }
    const struct code *code = &feed->profile->code;
    bool room_is_short = code_is_half_full(code) || feed->profile->labels.full;
    if (feed->role != ROLE_AGENT || !room_is_short || code_find_name(code, string->text) ||
        feed->waiting_bytes > FEED_MAX_WAITING_BYTES)
        return define(&feed->names, string->id, code_name(feed->profile, string->text) + 1);
    ARRAY_RESERVE(feed->waiting, string->id + 1);
    feed->waiting.count = (size_t)number_max((int64_t)feed->waiting.count, (int64_t)string->id + 1);
    feed->waiting.items[string->id] = alloc_text(string->text);
    feed->waiting_bytes += strlen(feed->waiting.items[string->id]);
    return define(&feed->names, string->id, 1);
}

static bool find_text(const struct feed *feed, uint64_t id, const char **text, struct error *error)
{
    uint32_t name;
    *text = waiting_text(feed, id);
    if (*text)
        return true;
    bool found = feed_name(feed, id, &name, error);
    *text = code_text(&feed->profile->code, name);
    return found;
}

static bool take_agent_frame(struct feed *feed, const struct record_frame *record,
                             struct frame_key key, struct error *error)
{
    struct agent_frame frame = {
        .key = key,
        .evidence = record->evidence,
        .process = feed->current_process,
        .reader = feed->reader.read ? &feed->reader : NULL,
    };
    return find_text(feed, record->file, &frame.file, error) &&
           find_text(feed, record->function, &frame.function, error) &&
           define(&feed->frames, record->id, admission_frame(feed->profile, &frame));
}

static bool take_label(struct feed *feed, const struct record_frame *record, struct error *error)
{
    const char *kind, *name;
    return find_text(feed, record->file, &kind, error) &&
           find_text(feed, record->function, &name, error) &&
           define(&feed->frames, record->id, labels_frame(feed->profile, kind, name));
}

static bool take_frame(struct feed *feed, const struct record_frame *record, struct error *error)
{
    struct frame_key key = {
        .kind = record->kind > FRAME_LABEL ? FRAME_NATIVE : (uint32_t)record->kind,
        .number = record->line > INT32_MAX ? 0 : (uint32_t)record->line,
        .first_line = record->first_line > INT32_MAX ? 0 : (uint32_t)record->first_line,
        .origin = (uint32_t)record->origin,
    };
    if (!check_id(record->id, "frame", error))
        return false;
    if (key.kind == FRAME_LABEL)
        return take_label(feed, record, error);
    if (feed->role == ROLE_AGENT && key.kind == FRAME_PYTHON)
        return take_agent_frame(feed, record, key, error);
    if (!feed_name(feed, record->file, &key.file_name, error) ||
        !feed_name(feed, record->function, &key.function_name, error))
        return false;
    const struct code *code = &feed->profile->code;
    if (key.kind == FRAME_PYTHON)
        key.origin =
            admission_origin(feed->profile, feed->current_process, code_text(code, key.file_name),
                             code_text(code, key.function_name), &key);
    return define(&feed->frames, record->id, code_frame(feed->profile, key));
}

static bool take_stack(struct feed *feed, const struct record_stack *record, struct error *error)
{
    uint32_t parent = feed_stack(feed, record->parent);
    uint32_t frame = feed_lookup(&feed->frames, record->frame);
    if (!check_id(record->id, "stack", error))
        return false;
    if (record->parent && !parent)
        return feed_undefined(error, "stack", record->parent);
    if (!frame)
        return feed_undefined(error, "frame", record->frame);
    return define(&feed->stacks, record->id, admission_stack(feed->profile, parent, frame));
}

static bool hand_over(struct feed *feed, const struct record *record, struct error *error)
{
    return !feed->handler || feed->handler(feed->context, feed, record, error);
}

static bool take(struct feed *feed, const struct record *record, struct error *error)
{
    if (record->type == RECORD_HELLO)
        return take_hello(feed, &record->hello, error) && hand_over(feed, record, error);
    if (!feed->role)
        return error_set(error, "damaged stream: it does not start with a HELLO");
    bool foreign = record->type == 0 || record->type > RECORD_GPU_LEAK ||
                   record->type == RECORD_CONTROL ||
                   (record->type >= RECORD_MODULE && record->type <= RECORD_STOP);
    if (foreign)
        return hand_over(feed, record, error);
    if (feed->role == ROLE_VIEWER)
        return error_set(error, "a viewer may not add to the profile");
    switch (record->type) {
    case RECORD_STRING:
        return take_string(feed, &record->string, error);
    case RECORD_FRAME:
        return take_frame(feed, &record->frame, error);
    case RECORD_STACK:
        return take_stack(feed, &record->stack, error);
    default:
        break;
    }
    if (feed->excerpt)
        return excerpt_take(feed, record, error);
    bool is_passed_on = record->type == RECORD_PROCESS || record->type == RECORD_EXIT;
    return feed_event(feed, record, error) && (!is_passed_on || hand_over(feed, record, error));
}

static bool verdict(const struct feed *feed, struct error *error)
{
    if (feed->refused)
        *error = feed->refusal;
    return !feed->refused;
}

bool feed_record(struct feed *feed, const struct record *record, struct error *error)
{
    if (!feed->refused)
        feed->refused = !take(feed, record, &feed->refusal);
    return verdict(feed, error);
}

bool feed_explain(enum wire_result result, struct error *error)
{
    switch (result) {
    case WIRE_FOREIGN:
        return error_set(error, "not a pytop stream");
    case WIRE_NEWER_VERSION:
        return error_set(error, "written by a newer version of pytop; upgrade to read it");
    case WIRE_TOO_LARGE:
        return error_set(error, "damaged stream: a record is over the limit of %u MB",
                         WIRE_RECORD_MAX_SIZE >> 20);
    case WIRE_DAMAGED:
        return error_set(error, "damaged stream: a record cannot be read");
    default:
        return true;
    }
}

/* Leaves in `input` what is not yet a whole record. */
static bool take_all(struct feed *feed, struct span *input, struct error *error)
{
    enum wire_result result = feed->past_preamble ? WIRE_OK : wire_read_preamble(input);
    feed->past_preamble = result == WIRE_OK;
    struct record record;
    while (result == WIRE_OK) {
        /* Read as a record, a preamble would skip a stretch and double the costs after it. */
        struct span rest = *input;
        if (wire_read_preamble(&rest) == WIRE_OK)
            return error_set(error, "two streams are joined end to end; open them one at a time");
        result = wire_read(input, &record);
        if (result == WIRE_OK && !take(feed, &record, error))
            return false;
    }
    return feed_explain(result, error);
}

bool feed_bytes(struct feed *feed, struct span bytes, struct error *error)
{
    if (feed->refused || !bytes.size)
        return verdict(feed, error);
    buffer_append(&feed->partial, bytes);
    struct span input = buffer_span(&feed->partial);
    size_t size = input.size;
    feed->refused = !take_all(feed, &input, &feed->refusal);
    buffer_consume(&feed->partial, size - input.size);
    /* With many connections, idle buffers add up. */
    if (!input.size)
        buffer_free(&feed->partial);
    return verdict(feed, error);
}
