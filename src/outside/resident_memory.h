/* Resident memory by line, as far as it can be had from outside: what a line has first touched
 * since watching began. No free is seen. */
#pragma once

#include "account/account.h"
#include "resident/resident.h"

struct tracee;

/* Not measured when zeroed. */
struct resident_memory {
    struct resident *map;
    int page_map, resident_size;
    int64_t looked_ns;
    /* Since when the first thread has had no Python frames, or 0. */
    int64_t frameless_ns;
};

/* Leaves it not measured where the kernel hides the process's pages. */
void resident_memory_open(struct tracee *tracee, bool was_there);
void resident_memory_close(struct resident_memory *memory);

/* Straight after the thread was found running on that stack. */
void resident_memory_see_sample(struct tracee *tracee, pid_t tid, uint32_t stack,
                                struct account_sample sample);

void resident_memory_see_first_thread(struct resident_memory *memory, bool has_frames,
                                      int64_t now_ns);

/* After each sweep. */
void resident_memory_look(struct tracee *tracee, bool has_run);

/* Fills in the status's `rss_bytes`, and the fields on its parts and its peak. */
void resident_memory_describe(struct tracee *tracee);
