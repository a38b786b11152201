#include "wire/delta.h"

static uint64_t zigzag(int64_t value)
{
    return ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0);
}

uint8_t *delta_write(uint8_t *out, const struct delta_entry *entry)
{
    uint64_t present = 0;
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        present |= (uint64_t)(entry->values[metric] != 0) << metric;
    out = varint_write(out, entry->stack);
    out = varint_write(out, entry->thread);
    out = varint_write(out, present);
    for (; present; present &= present - 1)
        out = varint_write(out, zigzag(entry->values[__builtin_ctzll(present)]));
    return out;
}

bool delta_read(struct span *entries, struct delta_entry *entry)
{
    uint64_t present;
    *entry = (struct delta_entry){0};
    if (!varint_read(entries, &entry->stack) || !varint_read(entries, &entry->thread) ||
        !varint_read(entries, &present))
        return false;
    for (; present; present &= present - 1) {
        uint64_t value;
        if (!varint_read(entries, &value))
            return false;
        int metric = __builtin_ctzll(present);
        if (metric < METRIC_COUNT)
            entry->values[metric] = delta_unzigzag(value);
    }
    return true;
}
