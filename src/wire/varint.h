/* Unsigned LEB128. */
#pragma once

#include "base/span.h"

#define VARINT_MAX_SIZE 10

size_t varint_size(uint64_t value);

/* Returns the end of what it wrote. */
uint8_t *varint_write(uint8_t *out, uint64_t value);

/* Advances `input`. False, with `input` as it was, when it is cut short or over 64 bits. */
bool varint_read(struct span *input, uint64_t *value);
