#include "python/layout.h"

extern const struct py_layout cpython_3_9, cpython_3_10, cpython_3_11, cpython_3_12, cpython_3_13,
    cpython_3_14, cpython_3_14t, cpython_3_15;

static const struct py_layout *const layouts[] = {
    &cpython_3_9,  &cpython_3_10, &cpython_3_11,  &cpython_3_12,
    &cpython_3_13, &cpython_3_14, &cpython_3_14t, &cpython_3_15,
};

const struct py_layout *py_layout_find(int major, int minor, bool free_threaded)
{
    for (size_t i = 0; major == 3 && i < COUNT_OF(layouts); i++)
        if (layouts[i]->minor == minor && layouts[i]->free_threaded == free_threaded)
            return layouts[i];
    return NULL;
}
