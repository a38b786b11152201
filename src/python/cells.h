/* The cells of IPython and of its kernel. Each is compiled under the name of a file that does not
 * exist, and only the process knows its text and its number. */
#pragma once

#include "python/object.h"

/* Of the name that the code has, and of the path of wire/cell.h. */
#define CELL_FILE_SIZE 256
#define CELL_PATH_SIZE (CELL_FILE_SIZE + 32)
#define MAX_CELL_TEXT_SIZE (256 << 10)

bool py_is_cell(struct span file);

void py_cell_path(struct py_reader *reader, struct span file, char path[CELL_PATH_SIZE]);

/* As many of its lines as fit; returns their size. */
size_t py_cell_text(struct py_reader *reader, struct span file, uint8_t text[MAX_CELL_TEXT_SIZE]);
