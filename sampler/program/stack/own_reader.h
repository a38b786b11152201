/* Reads memory for a thread that looks at its own frames, without ever faulting.
 *
 * Context: program threads, in hooks and in the signal handler. */
#pragma once

#include <sys/types.h>

#include "sampler/shared/process.h"

struct own_reader {
    struct py_reader reader;
    struct process *process;
    /* Pages that were found readable during this look. */
    uintptr_t probed[16];
    unsigned probe_count;
    /* A signal can land while the newest frames are half-linked, so their pointers may be to
     * anything at all. This many more reads that are not in place are checked by the kernel. */
    unsigned wary_reads;
    /* Past the wary reads, every pointer that will be followed is known to be good. */
    bool trusting;
    /* No other thread can free an object meanwhile. */
    bool holds_gil;
};

/* `interrupted_sp` is the stack pointer that a signal found, or 0 in a hook. */
void own_reader_begin(struct own_reader *own, struct process *process, uintptr_t interrupted_sp);

/* Reads the thread state and its newest frames with no system call from now on. */
void own_reader_trust(struct own_reader *own, uintptr_t thread_state);
