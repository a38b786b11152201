/* Beside the Source view: the files by cost, and the functions of the one that is open. */
#pragma once

#include "tui/screen.h"

struct source_link {
    struct area area;
    struct place place;
};

/* Empty when zeroed. */
struct source_index {
    /* The files and functions as last drawn. */
    ARRAY(struct source_link) links;
    struct table files, functions;
    /* The file that is open. */
    uint32_t file_id;
};

void source_index_refresh(struct source_index *index, struct screen *screen);
void source_index_free(struct source_index *index);

/* Takes its room from `area`: a side panel if that is wide, or else two rows. */
void source_index_draw(struct source_index *index, struct screen *screen, struct area *area);

/* The file after the open one, or before it; 0 when there is none. */
uint32_t source_index_neighbour(const struct source_index *index, int direction);
/* The file or function drawn at a point of the screen; its `file` is NULL for none. */
struct place source_index_place_at(const struct source_index *index, int y, int x);
