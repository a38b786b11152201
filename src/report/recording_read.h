/* Reads a recording back, in Zstandard frames or not, and tells whether it is whole. */
#pragma once

#include "profile/feed/excerpt.h"
#include "report/input_file.h"

bool recording_read_recognises(uint8_t first_byte);

/* Fills a new profile from `input`, whose first chunk has been read. A recording that was cut short
 * loads up to its last whole record, with a notice. The message reads well after "NAME: ". */
bool recording_read(struct profile *profile, struct input_file *input, struct error *error);

/* Adds what the excerpt wants of a recording. See excerpt_begin_stream for `ends`. */
bool recording_read_part(struct profile *profile, const char *path, struct excerpt *excerpt,
                         const struct map *ends, struct error *error);

struct recording_outline {
    /* Zero if it has no costs. */
    struct calendar_span span;
    /* When each of its processes ended, on the calendar. */
    struct map ends;
};

/* Far quicker than reading it. Free `ends` whatever the result; the outline is of what came before
 * any damage. */
bool recording_outline(const char *path, struct recording_outline *outline, struct error *error);
