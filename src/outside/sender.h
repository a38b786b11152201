/* The agent's side of the stream, spoken on behalf of a process that has no agent. */
#pragma once

#include "base/alloc.h"
#include "base/map.h"
#include "capture/channel.h"
#include "wire/delta.h"
#include "wire/label.h"

#define SENDER_PROCESS 1

/* Empty when zeroed, but for its channel. */
struct sender {
    struct channel channel;
    uint32_t strings, frames, stacks;
    /* A marker's frame by its name's address, and a stack by its parent and frame. */
    struct map markers, children;
    /* A label's frame by the hash of its kind and name. */
    struct map labels;
    /* Costs since `since_ns`, and by stack and thread one more than the index of each. */
    ARRAY(struct delta_entry) totals;
    struct map total_of;
    int64_t since_ns;
};

/* Takes `fd`, and greets the collector. */
void sender_open(struct sender *sender, int fd, int64_t now_ns);
void sender_close(struct sender *sender);

/* These define an id and return it. Only stacks are looked up first. */
uint32_t sender_string(struct sender *sender, struct span text);
uint32_t sender_frame(struct sender *sender, struct record_frame frame);
uint32_t sender_stack(struct sender *sender, uint32_t parent, uint32_t frame);
uint32_t sender_marked(struct sender *sender, uint32_t parent, const char *marker);

/* The frame of a label, which is defined once. */
uint32_t sender_label(struct sender *sender, enum label_kind kind, struct span name);

/* The metrics to add to. Valid until the next call. */
int64_t *sender_totals(struct sender *sender, uint32_t stack, uint32_t thread);

void sender_send_totals(struct sender *sender, int64_t now_ns);
void sender_notify(struct sender *sender, enum notice_kind kind, const char *text);

/* Ids are bounded: once they run short, send the totals, drop every id held and start again. */
bool sender_is_crowded(const struct sender *sender);
void sender_forget_ids(struct sender *sender);
