/* The entries of a delta record. */
#pragma once

#include "wire/metric.h"
#include "wire/varint.h"

#define DELTA_ENTRY_MAX_SIZE ((size_t)(3 + METRIC_COUNT) * VARINT_MAX_SIZE)

struct delta_entry {
    uint64_t stack, thread;
    int64_t values[METRIC_COUNT];
};

/* Values are stored with their sign in the lowest bit. */
static inline int64_t delta_unzigzag(uint64_t value)
{
    return (int64_t)(value >> 1) ^ -(int64_t)(value & 1);
}

/* Needs DELTA_ENTRY_MAX_SIZE bytes. Returns the end of what it wrote. */
uint8_t *delta_write(uint8_t *out, const struct delta_entry *entry);

/* Advances `entries`, skipping metrics of a later version. False when they are damaged. */
bool delta_read(struct span *entries, struct delta_entry *entry);
