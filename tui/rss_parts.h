/* A resident size and the parts that add up to it, in as many rows as they need. */
#pragma once

#include "profile/model/rss.h"
#include "tui/screen.h"

/* Takes its rows from `area`. `total` is as for resident_name_parts. */
void rss_parts_draw(const struct screen *screen, struct area *area, const char *label,
                    const struct rss_parts *parts, int64_t total);
