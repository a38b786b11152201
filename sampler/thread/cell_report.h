/* Gives a notebook's cells their names, and sends their text. Empty when zeroed.
 *
 * Context: the sampler thread. */
#pragma once

#include "python/cells.h"

/* An older one is only looked up and sent again. */
#define KEPT_CELLS 512

struct cell_report {
    size_t seen, sent;
    struct kept_cell {
        size_t size;
        uint8_t file[CELL_FILE_SIZE];
        char path[CELL_PATH_SIZE];
    } all[KEPT_CELLS];
    uint8_t text[MAX_CELL_TEXT_SIZE];
};

struct sampler;

/* The path for the code of a cell; any other file as it is. */
struct span cell_report_see(struct sampler *sampler, struct span file);

void cell_report_send(struct sampler *sampler);
