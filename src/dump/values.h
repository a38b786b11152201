/* Objects of built-in types as Python would show them, read without running any of its code. */
#pragma once

#include "dump/inspection.h"

struct type_name {
    char text[96];
};

struct type_name values_type_name(struct py_reader *reader, uintptr_t object);

static inline bool values_is_a(struct py_reader *reader, uintptr_t object, const char *name)
{
    return strcmp(values_type_name(reader, object).text, name) == 0;
}

/* 0 unless it is an int from 0 to 2^64 - 1. */
uint64_t values_number(struct py_reader *reader, uintptr_t object);

bool values_is_false(struct py_reader *reader, uintptr_t object);

/* A str's text, cut to a name's length; to be freed. */
char *values_text(struct py_reader *reader, uintptr_t object);

/* A frame's arguments and variables, by name. Each is bounded in length and depth. */
json_t *values_of_frame(struct py_reader *reader, const struct dump_frame *frame);
