/* Tells whether a block from Python's allocator holds an object, and of which type. */
#pragma once

#include "python/reader.h"

/* Writes the name of the type, cut to fit and not terminated, and returns its size. 0 unless the
 * `size` bytes at `block` are laid out as a live instance of that type would be. The padding of
 * the debug hooks is taken off `size`. */
size_t py_block_type(struct py_reader *reader, uintptr_t block, size_t *size, uint8_t *name,
                     size_t capacity);
