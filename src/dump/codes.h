/* The code objects on a dump's stacks, each read once, and their frames as JSON. */
#pragma once

#include "dump/inspection.h"

/* NULL unless a live code object is there. */
const struct known_code *codes_find(struct inspection *inspection, uintptr_t address);
void codes_free(struct inspection *inspection);

struct code_line codes_line(const struct known_code *code, int32_t instruction);

/* Whether it is a function of that name, in a file whose path has that end. */
bool codes_is(const struct known_code *code, const char *file_end, const char *name);

/* To be freed. Empty if it cannot be read. */
struct span codes_copy(struct py_reader *reader, struct py_extent extent);

/* Whether a frame may have loaded an attribute of that name, from `first_line` to where it is. */
bool codes_has_loaded(struct py_reader *reader, const struct dump_frame *frame, int32_t first_line,
                      const char *attribute);

json_t *codes_line_json(struct code_line place);

/* Appends the frames to `list`. */
void codes_add_frames(json_t *list, const struct dump_stack *stack);
