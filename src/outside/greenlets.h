/* The greenlets of another process. greenlet keeps no list of them, so each count finds them among
 * pymalloc's blocks. Empty when zeroed. */
#pragma once

#include "base/alloc.h"
#include "base/map.h"
#include "outside/pools.h"
#include "python/greenlet_chain.h"

struct remote_greenlets {
    /* 0 until greenlet is imported. */
    uintptr_t type;
    size_t modules_searched;
    struct pools pools;
    struct py_greenlet_layout layout;
    /* From the last count: all of them, and main greenlets by their threads' handles. */
    ARRAY(uintptr_t) all;
    struct map mains;
    /* Main greenlets whose threads a fork has left behind. */
    struct map left_behind;
    int failures;
    bool is_unseen;
};

struct tracee;
struct outside_thread;

/* Notices that greenlet has been imported. That takes some milliseconds, once. */
void greenlets_look_for(struct tracee *tracee);

/* Adds those that wait to `counts`, by stack. False if it should be tried again. */
bool greenlets_count(struct tracee *tracee, struct map *counts, int64_t now_ns);

/* The reader for one walk of a thread's stack. */
struct py_reader *greenlets_walker(struct tracee *tracee, const struct outside_thread *thread,
                                   struct py_greenlet_chain *chain);

void greenlets_free(struct remote_greenlets *greenlets);
