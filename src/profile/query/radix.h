/* Sorts by a number in linear time, which a table of 100,000 rows needs. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct radix_item {
    float key;
    uint32_t index;
};

/* Largest key first; equal keys keep their order. */
void radix_sort(struct radix_item *items, size_t count);
