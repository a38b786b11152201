/* Under which name an agent's Python frame enters a profile.
 *
 * Code that is not what its file holds gets a name in angle brackets, and so no text. And once the
 * tables are half full, generated code is folded into one marker, which leaves the other half to
 * real files. */
#pragma once

#include "profile/feed/feed.h"
#include "profile/model/model.h"

struct agent_frame {
    const char *file, *function;
    /* Without its names. */
    struct frame_key key;
    struct span evidence;
    /* The process that runs it, or 0. */
    uint32_t process;
    const struct source_reader *reader;
};

/* The key's origin if it has one, or else what the process's command makes it. */
enum frame_origin admission_origin(const struct profile *profile, uint32_t process,
                                   const char *file, const char *function,
                                   const struct frame_key *key);

/* Asks for the text of the frame's file, which a reader gives at once. Returns the file, or 0. */
uint32_t admission_read_source(struct profile *profile, const struct agent_frame *frame);

uint32_t admission_frame(struct profile *profile, const struct agent_frame *frame);
uint32_t admission_stack(struct profile *profile, uint32_t parent, uint32_t frame);
