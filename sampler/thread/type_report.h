/* Tells the collector the type of each sampled block that survives, and when such a block goes.
 * Empty when zeroed.
 *
 * Context: the sampler thread. It reads blocks through the kernel while the program runs on, so one
 * that is freed meanwhile can only read as unknown. */
#pragma once

#include "sampler/shared/shared.h"

#define TYPE_ID_BITS 11
#define TYPE_SIZE_BITS 19
#define TYPE_NAME_SIZE 63

struct typed_block {
    /* As it was asked for, or the most that fits; 0 for a free slot. */
    uint32_t size : TYPE_SIZE_BITS;
    /* 0 until it has been read. */
    uint32_t type : TYPE_ID_BITS;
    /* It has been read once in vain, perhaps before it was filled in. */
    uint32_t tried : 1;
    uint32_t sent : 1;
};

struct type_name {
    uint8_t size, text[TYPE_NAME_SIZE];
};

struct type_report {
    struct typed_block blocks[1 << BLOCK_BITS];
    /* How many blocks have not been sent, and the slot where the search for them goes on. */
    uint32_t unsent, cursor;
    int64_t next_ns;
    /* The collector has missed something, and must be told everything again. */
    bool out_of_step;
    /* By id; and the ids by the hash of their names. */
    struct type_name names[1 << TYPE_ID_BITS];
    uint16_t index[2 << TYPE_ID_BITS];
    uint32_t name_count;
};

struct sampler;

void type_report_hold(struct sampler *sampler, const struct memory_event *event);

/* Before the block leaves the holdings. */
void type_report_free(struct sampler *sampler, int32_t slot);

/* Reads and sends some of the new blocks, if that is due. */
void type_report_send(struct sampler *sampler, int64_t now_ns);
