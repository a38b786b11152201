#include "sampler/thread/type_report.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/number.h"
#include "python/block_type.h"
#include "sampler/thread/sampler.h"

/* No leak can be told in a shorter life, so short processes pay nothing. */
#define FIRST_NS (2 * NS_PER_S)
#define PAUSE_NS (300 * NS_PER_MS)
/* A round is kept short, so that sampling is not held up; and takes at most this share of a core.
 */
#define ROUND_BLOCKS 256
#define COST_LIMIT 200
#define LARGEST_SIZE ((1u << TYPE_SIZE_BITS) - 1)

enum {
    ID_UNREAD,
    ID_UNKNOWN,
    ID_NATIVE,
    ID_FIRST_NAME,
};

static struct span name_of(const struct type_report *report, uint32_t id)
{
    if (id < ID_FIRST_NAME)
        return span_of(id == ID_NATIVE ? TYPE_NAME_NATIVE : TYPE_NAME_UNKNOWN);
    return (struct span){report->names[id].text, report->names[id].size};
}

/* By name, since a class can be freed and its address given to another. */
static uint32_t intern(struct type_report *report, const struct type_name *name)
{
    struct span text = {name->text, name->size};
    for (size_t at = hash_span(text);; at++) {
        uint16_t *id = &report->index[at % COUNT_OF(report->index)];
        if (!*id && ID_FIRST_NAME + report->name_count == COUNT_OF(report->names))
            return ID_UNKNOWN;
        if (!*id) {
            *id = (uint16_t)(ID_FIRST_NAME + report->name_count++);
            report->names[*id] = *name;
        }
        if (span_equal(name_of(report, *id), text))
            return *id;
    }
}

static bool tell(struct sampler *sampler, int32_t slot, enum type_change change)
{
    struct block block = sampler->holdings.blocks[slot];
    struct typed_block typed = sampler->types.blocks[slot];
    struct record record = {
        .type = RECORD_BLOCK_TYPE,
        .block_type = {.process = OWN_PROCESS,
                       .change = change,
                       .stack = block.stack,
                       .size = typed.size == LARGEST_SIZE ? block.bytes : typed.size,
                       .bytes = block.bytes,
                       .name = name_of(&sampler->types, typed.type)},
    };
    return define_stack(sampler, block.stack) && link_send(&sampler->link, &record);
}

void type_report_hold(struct sampler *sampler, const struct memory_event *event)
{
    sampler->types.blocks[event->slot] = (struct typed_block){
        .size = (uint32_t)number_within((int64_t)event->size, 1, LARGEST_SIZE),
        .type = event->python ? ID_UNREAD : ID_NATIVE,
    };
    sampler->types.unsent++;
}

void type_report_free(struct sampler *sampler, int32_t slot)
{
    struct type_report *report = &sampler->types;
    if (!report->blocks[slot].sent)
        report->unsent--;
    else if (!report->out_of_step)
        report->out_of_step = !tell(sampler, slot, TYPE_FREED);
    report->blocks[slot] = (struct typed_block){0};
}

static void read_type(struct sampler *sampler, struct py_reader *reader, int32_t slot)
{
    struct typed_block *typed = &sampler->types.blocks[slot];
    uintptr_t address = shared_block_address(sampler->shared, slot);
    struct type_name name = {0};
    size_t size = typed->size;
    if (address > ADDRESS_ABANDONED)
        name.size = (uint8_t)py_block_type(reader, address, &size, name.text, TYPE_NAME_SIZE);
    if (name.size && shared_block_address(sampler->shared, slot) == address) {
        typed->type = intern(&sampler->types, &name);
        typed->size = typed->size == LARGEST_SIZE ? LARGEST_SIZE : (uint32_t)size;
    } else if (typed->tried) {
        typed->type = ID_UNKNOWN;
    }
    typed->tried = true;
}

static bool start_again(struct sampler *sampler)
{
    struct type_report *report = &sampler->types;
    struct record record = {.type = RECORD_BLOCK_TYPE,
                            .block_type = {.process = OWN_PROCESS, .change = TYPE_RESET}};
    if (!link_send(&sampler->link, &record))
        return false;
    for (size_t slot = 0; slot < COUNT_OF(report->blocks); slot++)
        if (report->blocks[slot].sent) {
            report->blocks[slot].sent = false;
            report->unsent++;
        }
    report->out_of_step = false;
    return true;
}

/* False if there are more than one round can take. */
static bool send_round(struct sampler *sampler)
{
    struct type_report *report = &sampler->types;
    struct py_reader *reader = page_reader_begin_sparse(&sampler->peer.cache);
    uint32_t left = (uint32_t)number_min(report->unsent, ROUND_BLOCKS), at = report->cursor;
    bool is_all = left == report->unsent;
    for (uint32_t end = at + COUNT_OF(report->blocks); left && at != end; at++) {
        int32_t slot = (int32_t)(at % COUNT_OF(report->blocks));
        struct typed_block *typed = &report->blocks[slot];
        if (!typed->size || typed->sent)
            continue;
        left--;
        if (typed->type == ID_UNREAD)
            read_type(sampler, reader, slot);
        if (typed->type != ID_UNREAD && tell(sampler, slot, TYPE_HELD)) {
            typed->sent = true;
            report->unsent--;
        }
    }
    report->cursor = at;
    return is_all;
}

void type_report_send(struct sampler *sampler, int64_t now_ns)
{
    struct type_report *report = &sampler->types;
    if (now_ns < report->next_ns || now_ns - sampler->start_ns < FIRST_NS ||
        (report->out_of_step && !start_again(sampler)) || !report->unsent ||
        sampler->interpreter->is_finalizing())
        return;
    int64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    bool is_all = send_round(sampler);
    int64_t pause_ns = (clock_read(CLOCK_THREAD_CPUTIME_ID) - before) * COST_LIMIT;
    report->next_ns = now_ns + number_max(pause_ns, is_all ? PAUSE_NS : 0);
}
