/* The agent's lock-free tables under ThreadSanitizer, used as the memory hooks use them: writers
 * claim slots and tell one reader through the ring, which must see every block born before it dies.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "sampler/shared/address_table.h"
#include "sampler/shared/ring.h"
#include "sampler/shared/sites.h"

#define WRITERS 6
#define ROUNDS 30000
#define TABLE_BITS 6
#define LIVE_BLOCKS 8

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: %s\n", __LINE__, #condition);                                \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

struct message {
    uint32_t writer, sequence, size;
    int32_t slot;
    bool born;
    uint8_t filling[];
};

static struct ring ring;
static struct sites sites;
static _Atomic uintptr_t keys[1 << TABLE_BITS];
static const struct address_table table = {keys, TABLE_BITS};
static atomic_int writing = WRITERS;
static _Atomic uint64_t sent, thinned_weight;

static void tell(struct message fields[1], uint64_t *random)
{
    fields->size = random_next(random) % 600;
    struct message *message;
    while (!(message = ring_reserve(&ring, sizeof *message + fields->size)))
        sched_yield();
    *message = *fields;
    memset(message->filling, (uint8_t)fields->sequence, fields->size);
    ring_commit(message);
    fields->sequence++;
    sent++;
}

static void *write_events(void *number)
{
    struct message message[1] = {{.writer = (uint32_t)(uintptr_t)number}};
    uint64_t random = message->writer + 1;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        uintptr_t address = 16 * (1 + message->writer * LIVE_BLOCKS + round % LIVE_BLOCKS);
        message->slot = address_take(table, address);
        message->born = message->slot == NO_SLOT;
        if (message->born)
            message->slot = address_claim(table, address);
        if (message->slot != NO_SLOT) {
            tell(message, &random);
            address_set(table, message->slot, message->born ? address : ADDRESS_FREE);
        }
        uint64_t weight = sites_thin(&sites, sites.all, HEAP_STRIDE, SAMPLED_SMALL, &random);
        if (weight)
            sites_charge(&sites, sites.all, 1, 0);
        thinned_weight += weight;
    }
    writing--;
    return NULL;
}

static uint64_t read_events(void)
{
    uint32_t expected[WRITERS] = {0};
    bool held[COUNT_OF(keys)] = {0};
    uint64_t received = 0;
    while (writing || ring_used(&ring)) {
        const struct message *message = ring_peek(&ring);
        if (!message) {
            ring_rewind(&ring);
            sched_yield();
            continue;
        }
        REQUIRE(message->sequence == expected[message->writer]++);
        REQUIRE(held[message->slot] != message->born);
        held[message->slot] = message->born;
        for (uint32_t i = 0; i < message->size; i += 37)
            REQUIRE(message->filling[i] == (uint8_t)message->sequence);
        ring_consume(&ring);
        if (++received % 4096 == 0)
            sites_cool(&sites, 0);
    }
    return received;
}

int main(void)
{
    pthread_t writers[WRITERS];
    for (uintptr_t i = 0; i < WRITERS; i++)
        REQUIRE(pthread_create(&writers[i], NULL, write_events, (void *)i) == 0);
    uint64_t received = read_events();
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
    REQUIRE(received == sent && received > ROUNDS);
    double share = (double)thinned_weight / ((double)WRITERS * ROUNDS * HEAP_STRIDE);
    REQUIRE(share > 0.93 && share < 1.07);
    printf("%llu events arrived whole and in order\n", (unsigned long long)received);
    return 0;
}
