/* The text of files, and what can be read from it without parsing. */
#pragma once

#include "profile/model/profile.h"

/* Missing when zeroed. */
struct file_text {
    bool known;
    /* From viewers and recordings, until some code proves to be this file's. */
    bool withheld;
    enum source_state state;
    uint8_t *text;
    size_t size;
    ARRAY(uint32_t) line_starts;
};

void file_text_free(struct file_text *source);

/* Takes the next line of `rest`, without its ending. False when there is none. */
bool file_text_next_line(struct span *rest, struct span *line);

struct span file_text_trim(struct span line);

/* The identifier that the text starts with; else empty. */
struct span file_text_identifier(struct span text);

/* The name after "def" or "class" on this line; else empty. */
struct span file_text_defined_name(struct span line);

/* The function or class around a line, going by indentation; empty at the top level. */
struct span file_text_enclosing_name(const struct profile *profile, uint32_t file_id,
                                     uint32_t number);
