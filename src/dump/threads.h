/* Reads the threads of a process that goes on running: their waits, stacks and names. */
#pragma once

#include "dump/inspection.h"

void threads_read(struct inspection *inspection);
void threads_free(struct inspection *inspection);

/* Whether it is in the wait that it was read in, and has not run since. */
bool threads_has_stood_still(const struct inspection *inspection, const struct dump_thread *thread);

/* Appends a frame, with its locals if they are wanted. False if it makes no sense. */
bool threads_add_frame(struct inspection *inspection, struct dump_stack *stack,
                       const struct py_frame *frame);
void threads_free_stack(struct dump_stack *stack);
