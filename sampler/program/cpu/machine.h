/* What the registers at a signal say. The only file that knows the processor.
 *
 * Context: the signal handler. */
#pragma once

#include <ucontext.h>

#include "python/reader.h"
#include "wire/record.h"

enum tick_mode {
    IN_USER_CODE,
    /* The thread is on its way back from one of these two. */
    IN_SYSTEM_CALL,
    IN_PAGE_FAULT,
    /* In an instruction that copies or fills, which may be in a fault or merely slow. */
    UNCLEAR,
    /* At an access to memory, on a processor where a page fault leaves no trace. */
    MAY_HAVE_FAULTED,
};

void machine_registers(const ucontext_t *context, uint64_t registers[REGISTER_COUNT]);

/* Where the thread was at the scheduler tick that set off the signal. */
enum tick_mode machine_tick_mode(const ucontext_t *context, struct py_reader *reader);
