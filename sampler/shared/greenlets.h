/* The process's greenlets, of which greenlet itself keeps no list. They outlast a fork, and so does
 * this. Empty when zeroed.
 *
 * Context: anywhere. Never allocates or waits. */
#pragma once

#include "python/greenlet_chain.h"
#include "sampler/shared/address_table.h"

/* Room for 100,000 at least. */
#define GREENLET_BITS 19
#define GREENLET_SLOTS_PER_PAGE 512
#define GREENLET_PAGES ((1 << GREENLET_BITS) / GREENLET_SLOTS_PER_PAGE)

struct greenlets {
    /* NULL until greenlet is imported. */
    _Atomic uintptr_t *keys;
    /* Which pages of keys have ever held one. */
    atomic_bool is_used[GREENLET_PAGES];
    atomic_size_t count;
    /* The sampler's and the hooks' finds agree, so either may store it. */
    _Atomic struct py_greenlet_layout layout;
    /* greenlet is loaded but could not be hooked; a greenlet found no slot. */
    atomic_bool is_unseen, overflowed;
    /* It was loaded before the agent was. */
    atomic_bool are_older;
    /* Some came from a parent process, and may belong to threads that this one lacks. */
    bool are_inherited;
};

void greenlets_add(struct greenlets *greenlets, uintptr_t address);
void greenlets_remove(struct greenlets *greenlets, uintptr_t address);

/* Each greenlet in turn, then 0. Start with `cursor` at 0. */
uintptr_t greenlets_next(const struct greenlets *greenlets, size_t *cursor);

/* Finds it from `main` if it is not known yet. Still zeroed if that is no main greenlet. */
struct py_greenlet_layout greenlets_layout(struct greenlets *greenlets, struct py_reader *wary,
                                           uintptr_t main);

/* The reader with which to walk the stack of a thread that has this main greenlet. */
struct py_reader *greenlets_follow(struct greenlets *greenlets, struct py_greenlet_chain *chain,
                                   struct py_reader *reader, struct py_reader *wary,
                                   uintptr_t main);
