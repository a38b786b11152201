#include "profile/radix.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define SIGN (UINT32_C(1) << 31)

/* One byte of a word that falls as the key rises. */
static uint8_t digit_of(float key, int shift)
{
    uint32_t bits = 0;
    /* Both zeros are one key. */
    if (key != 0)
        memcpy(&bits, &key, sizeof bits);
    return (uint8_t)((bits & SIGN ? bits : ~bits ^ SIGN) >> shift);
}

static void distribute(const struct radix_item *from, struct radix_item *to, size_t count,
                       int shift)
{
    size_t next[UINT8_MAX + 2] = {0};
    for (size_t i = 0; i < count; i++)
        next[digit_of(from[i].key, shift) + 1]++;
    for (int digit = 0; digit < UINT8_MAX; digit++)
        next[digit + 1] += next[digit];
    for (size_t i = 0; i < count; i++)
        to[next[digit_of(from[i].key, shift)]++] = from[i];
}

void radix_sort(struct radix_item *items, size_t count)
{
    struct radix_item *spare = alloc_zeroed(count, sizeof *spare);
    for (int shift = 0; shift < 32; shift += 16) {
        distribute(items, spare, count, shift);
        distribute(spare, items, count, shift + 8);
    }
    free(spare);
}
