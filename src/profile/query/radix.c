#include "profile/query/radix.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define SIGN (UINT32_C(1) << 31)
#define DIGITS 4

/* A word that falls as the key rises. */
static uint32_t word_of(float key)
{
    uint32_t bits = 0;
    /* Both zeros are one key. */
    if (key != 0)
        memcpy(&bits, &key, sizeof bits);
    return bits & SIGN ? bits : ~bits ^ SIGN;
}

static uint8_t digit_of(uint32_t word, int digit)
{
    return (uint8_t)(word >> 8 * digit);
}

/* Takes how many items have each value of the digit. */
static void distribute(const struct radix_item *from, struct radix_item *to, size_t count,
                       int digit, size_t next[UINT8_MAX + 1])
{
    for (size_t value = UINT8_MAX + 1, start = count; value-- > 0;)
        next[value] = start -= next[value];
    for (size_t i = 0; i < count; i++)
        to[next[digit_of(word_of(from[i].key), digit)]++] = from[i];
}

void radix_sort(struct radix_item *items, size_t count)
{
    size_t counts[DIGITS][UINT8_MAX + 1] = {0};
    for (size_t i = 0; i < count; i++)
        for (int digit = 0; digit < DIGITS; digit++)
            counts[digit][digit_of(word_of(items[i].key), digit)]++;
    struct radix_item *spare = alloc_resize(NULL, count, sizeof *spare), *sorted = items;
    for (int digit = 0; count && digit < DIGITS; digit++) {
        if (counts[digit][digit_of(word_of(items->key), digit)] == count)
            continue;
        struct radix_item *other = sorted == items ? spare : items;
        distribute(sorted, other, count, digit, counts[digit]);
        sorted = other;
    }
    if (sorted != items)
        memcpy(items, sorted, count * sizeof *items);
    free(spare);
}
