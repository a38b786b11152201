#include "outside/sender.h"

#include <stdlib.h>

#include "base/hash.h"

#define CROWDED_IDS (1u << 17)
#define ENTRIES_PER_RECORD 128

void sender_open(struct sender *sender, int fd, int64_t now_ns)
{
    *sender = (struct sender){.since_ns = now_ns};
    channel_open(&sender->channel, fd, -1);
    channel_greet(&sender->channel, ROLE_AGENT);
}

void sender_close(struct sender *sender)
{
    sender_forget_ids(sender);
    map_free(&sender->total_of);
    free(sender->totals.items);
    channel_close(&sender->channel);
}

uint32_t sender_string(struct sender *sender, struct span text)
{
    channel_send(&sender->channel,
                 &(struct record){.type = RECORD_STRING, .string = {++sender->strings, text}});
    return sender->strings;
}

uint32_t sender_frame(struct sender *sender, struct record_frame frame)
{
    frame.id = ++sender->frames;
    channel_send(&sender->channel, &(struct record){.type = RECORD_FRAME, .frame = frame});
    return sender->frames;
}

uint32_t sender_stack(struct sender *sender, uint32_t parent, uint32_t frame)
{
    uint64_t key = (uint64_t)parent << 32 | frame;
    uint32_t id = (uint32_t)map_get(&sender->children, key);
    if (id)
        return id;
    id = ++sender->stacks;
    map_set(&sender->children, key, id);
    channel_send(&sender->channel,
                 &(struct record){.type = RECORD_STACK, .stack = {id, parent, frame}});
    return id;
}

uint32_t sender_marked(struct sender *sender, uint32_t parent, const char *marker)
{
    uint32_t frame = (uint32_t)map_get(&sender->markers, (uintptr_t)marker);
    if (!frame) {
        uint32_t name = sender_string(sender, span_of(marker));
        frame = sender_frame(
            sender, (struct record_frame){.kind = FRAME_MARKER, .file = name, .function = name});
        map_set(&sender->markers, (uintptr_t)marker, frame);
    }
    return sender_stack(sender, parent, frame);
}

uint32_t sender_label(struct sender *sender, enum label_kind kind, struct span name)
{
    uint64_t key = hash_word(hash_span(name) + kind);
    uint32_t frame = (uint32_t)map_get(&sender->labels, key);
    if (!frame) {
        struct record_frame label = {.kind = FRAME_LABEL};
        label.file = sender_string(sender, span_of(label_file(kind)));
        label.function = sender_string(sender, name);
        frame = sender_frame(sender, label);
        map_set(&sender->labels, key, frame);
    }
    return frame;
}

int64_t *sender_totals(struct sender *sender, uint32_t stack, uint32_t thread)
{
    uint64_t key = (uint64_t)stack << 32 | thread;
    int64_t place = map_get(&sender->total_of, key);
    if (!place) {
        ARRAY_PUSH(sender->totals, (struct delta_entry){.stack = stack, .thread = thread});
        place = (int64_t)sender->totals.count;
        map_set(&sender->total_of, key, place);
    }
    return sender->totals.items[place - 1].values;
}

void sender_send_totals(struct sender *sender, int64_t now_ns)
{
    uint8_t bytes[ENTRIES_PER_RECORD * DELTA_ENTRY_MAX_SIZE];
    size_t next = 0;
    do {
        uint8_t *out = bytes;
        for (int i = 0; i < ENTRIES_PER_RECORD && next < sender->totals.count; i++)
            out = delta_write(out, &sender->totals.items[next++]);
        struct record_delta delta = {
            SENDER_PROCESS, now_ns, now_ns - sender->since_ns, {bytes, out - bytes}};
        channel_send(&sender->channel, &(struct record){.type = RECORD_DELTA, .delta = delta});
    } while (next < sender->totals.count);
    sender->totals.count = 0;
    map_free(&sender->total_of);
    sender->since_ns = now_ns;
}

void sender_notify(struct sender *sender, enum notice_kind kind, const char *text)
{
    struct record_notice notice = {SENDER_PROCESS, kind, span_of(text)};
    channel_send(&sender->channel, &(struct record){.type = RECORD_NOTICE, .notice = notice});
}

bool sender_is_crowded(const struct sender *sender)
{
    return (sender->strings | sender->frames | sender->stacks) >= CROWDED_IDS;
}

void sender_forget_ids(struct sender *sender)
{
    sender->strings = sender->frames = sender->stacks = 0;
    map_free(&sender->markers);
    map_free(&sender->children);
    map_free(&sender->labels);
}
