/* Which lock or thread each thread waits for, and who holds that. An owner is never guessed. */
#pragma once

#include "dump/inspection.h"

#define THREADING_FILE "/threading.py"
#define IMPORTLIB_FILE "<frozen importlib._bootstrap>"

/* Fills in each thread's link. */
void locks_find(struct inspection *inspection);

/* The first argument of a method's frame. */
uintptr_t locks_self(struct py_reader *reader, const struct dump_frame *frame);
