#include "outside/outlet.h"

#include <stdlib.h>

#define CROWDED_IDS (1u << 17)
#define ENTRIES_PER_RECORD 128

void outlet_open(struct outlet *outlet, int fd, int64_t now_ns)
{
    *outlet = (struct outlet){.since_ns = now_ns};
    channel_open(&outlet->channel, fd, -1);
    channel_greet(&outlet->channel, ROLE_AGENT);
}

void outlet_close(struct outlet *outlet)
{
    outlet_forget_ids(outlet);
    map_free(&outlet->total_of);
    free(outlet->totals.items);
    channel_close(&outlet->channel);
}

uint32_t outlet_string(struct outlet *outlet, struct span text)
{
    channel_send(&outlet->channel,
                 &(struct record){.type = RECORD_STRING, .string = {++outlet->strings, text}});
    return outlet->strings;
}

uint32_t outlet_frame(struct outlet *outlet, struct record_frame frame)
{
    frame.id = ++outlet->frames;
    channel_send(&outlet->channel, &(struct record){.type = RECORD_FRAME, .frame = frame});
    return outlet->frames;
}

uint32_t outlet_stack(struct outlet *outlet, uint32_t parent, uint32_t frame)
{
    uint64_t key = (uint64_t)parent << 32 | frame;
    uint32_t id = (uint32_t)map_get(&outlet->children, key);
    if (id)
        return id;
    id = ++outlet->stacks;
    map_set(&outlet->children, key, id);
    channel_send(&outlet->channel,
                 &(struct record){.type = RECORD_STACK, .stack = {id, parent, frame}});
    return id;
}

uint32_t outlet_marked(struct outlet *outlet, uint32_t parent, const char *marker)
{
    uint32_t frame = (uint32_t)map_get(&outlet->markers, (uintptr_t)marker);
    if (!frame) {
        uint32_t name = outlet_string(outlet, span_of(marker));
        frame = outlet_frame(
            outlet, (struct record_frame){.kind = FRAME_MARKER, .file = name, .function = name});
        map_set(&outlet->markers, (uintptr_t)marker, frame);
    }
    return outlet_stack(outlet, parent, frame);
}

int64_t *outlet_totals(struct outlet *outlet, uint32_t stack, uint32_t thread)
{
    uint64_t key = (uint64_t)stack << 32 | thread;
    int64_t place = map_get(&outlet->total_of, key);
    if (!place) {
        ARRAY_PUSH(outlet->totals, (struct delta_entry){.stack = stack, .thread = thread});
        place = (int64_t)outlet->totals.count;
        map_set(&outlet->total_of, key, place);
    }
    return outlet->totals.items[place - 1].values;
}

void outlet_send_totals(struct outlet *outlet, int64_t now_ns)
{
    uint8_t bytes[ENTRIES_PER_RECORD * DELTA_ENTRY_MAX_SIZE];
    size_t next = 0;
    do {
        uint8_t *out = bytes;
        for (int i = 0; i < ENTRIES_PER_RECORD && next < outlet->totals.count; i++)
            out = delta_write(out, &outlet->totals.items[next++]);
        struct record_delta delta = {
            OUTLET_PROCESS, now_ns, now_ns - outlet->since_ns, {bytes, out - bytes}};
        channel_send(&outlet->channel, &(struct record){.type = RECORD_DELTA, .delta = delta});
    } while (next < outlet->totals.count);
    outlet->totals.count = 0;
    map_free(&outlet->total_of);
    outlet->since_ns = now_ns;
}

void outlet_notify(struct outlet *outlet, enum notice_kind kind, const char *text)
{
    struct record_notice notice = {OUTLET_PROCESS, kind, span_of(text)};
    channel_send(&outlet->channel, &(struct record){.type = RECORD_NOTICE, .notice = notice});
}

bool outlet_is_crowded(const struct outlet *outlet)
{
    return (outlet->strings | outlet->frames | outlet->stacks) >= CROWDED_IDS;
}

void outlet_forget_ids(struct outlet *outlet)
{
    outlet->strings = outlet->frames = outlet->stacks = 0;
    map_free(&outlet->markers);
    map_free(&outlet->children);
}
