/* Beside the Source view: the files by cost, and the functions of the one that is open. */
#pragma once

#include "tui/screen.h"

/* Empty when zeroed. */
struct source_index {
    struct table files, functions;
    /* The file that is open. */
    uint32_t file_id;
};

void source_index_refresh(struct source_index *index, struct screen *screen);
void source_index_free(struct source_index *index);

/* Takes its room from `area`: a side panel if that is wide, or else two rows. */
void source_index_draw(const struct source_index *index, struct screen *screen, struct area *area);

/* The file after the open one, or before it; 0 when there is none. */
uint32_t source_index_neighbour(const struct source_index *index, int direction);
