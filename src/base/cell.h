/* A figure as short text. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* UTF-8, and not padded. */
struct cell {
    char text[32];
};

/* "412 MB", "1.5 GB", "96 KB"; with `sign`, "+2.7 MB". Never "-0". */
struct cell cell_bytes(double bytes, bool sign);

/* "140 ms", "5.1 s", "2:14", "1:02:14". */
struct cell cell_duration(int64_t ns);
