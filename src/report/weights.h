/* The weights of stacks that the exports share. */
#pragma once

#include "profile/query/flame.h"

struct weight {
    enum flame_weight weight;
    unsigned needs;
    /* As pprof and its relatives know them. */
    const char *name, *unit;
    const char *title;
};

/* Those that the profile has measured, in turn; NULL after the last. */
const struct weight *weights_at(const struct profile *profile, size_t index);

struct frame_path {
    /* Frame ids, the innermost first. */
    ARRAY(uint32_t) frames;
};

/* Its function; for a label, as "<endpoint> /books". Release with free(). */
char *weights_frame_name(const struct place *place);

void weights_trace(struct frame_path *path, const struct profile *profile, uint32_t stack);
