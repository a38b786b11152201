/* The agent's side of the stream, spoken on behalf of a process that has no agent. */
#pragma once

#include "base/alloc.h"
#include "base/map.h"
#include "capture/channel.h"
#include "wire/delta.h"

#define OUTLET_PROCESS 1

/* Empty when zeroed, but for its channel. */
struct outlet {
    struct channel channel;
    uint32_t strings, frames, stacks;
    /* A marker's frame by its name's address, and a stack by its parent and frame. */
    struct map markers, children;
    /* Costs since `since_ns`, and by stack and thread one more than the index of each. */
    ARRAY(struct delta_entry) totals;
    struct map total_of;
    int64_t since_ns;
};

/* Takes `fd`, and greets the collector. */
void outlet_open(struct outlet *outlet, int fd, int64_t now_ns);
void outlet_close(struct outlet *outlet);

/* These define an id and return it. Only stacks are looked up first. */
uint32_t outlet_string(struct outlet *outlet, struct span text);
uint32_t outlet_frame(struct outlet *outlet, struct record_frame frame);
uint32_t outlet_stack(struct outlet *outlet, uint32_t parent, uint32_t frame);
uint32_t outlet_marked(struct outlet *outlet, uint32_t parent, const char *marker);

/* The metrics to add to. Valid until the next call. */
int64_t *outlet_totals(struct outlet *outlet, uint32_t stack, uint32_t thread);

void outlet_send_totals(struct outlet *outlet, int64_t now_ns);
void outlet_notify(struct outlet *outlet, enum notice_kind kind, const char *text);

/* Ids are bounded: once they run short, send the totals, drop every id held and start again. */
bool outlet_is_crowded(const struct outlet *outlet);
void outlet_forget_ids(struct outlet *outlet);
