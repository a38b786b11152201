/* For the screen and the reports: each line that leaks or has leaked, over its processes. Its
 * memory on devices has a story of its own. */
#pragma once

#include "profile/model/object_types.h"
#include "profile/query/leaks.h"

struct leak_story {
    struct leak leak;
    /* The most pressing among its processes. All else is of those in that state. */
    enum leak_state state;
    /* `processes` is 0 if they are not known; `pid` is one of them. */
    size_t processes;
    uint64_t pid;
    struct object_types types;
};

/* Empty when zeroed. Release `all.items` with free(). */
struct leak_stories {
    /* Growing, fastest first; then of processes that ended, and stopped, largest first. */
    ARRAY(struct leak_story) all;
    /* How many have not stopped. */
    size_t alarming;
};

void leak_stories_query(struct leak_stories *stories, struct profile *profile,
                        const struct query *query);

/* Its likelihood is 0 if the line has none. */
struct leak_story leak_story_of_line(struct profile *profile, const struct query *query,
                                     uint32_t line_id, bool on_gpu);

struct leak_text {
    char text[320];
};

/* "+2.7 MB/s (99%)", "grew 38 MB, then stopped" or "grew 38 MB, then process 71 ended". */
struct leak_text leak_story_course(const struct leak_story *story);

/* "310,000 Session, 38 MB; 2.1 MB of unknown type", for the `most` largest. Not safe to show. */
struct leak_text leak_story_types(const struct leak_story *story, const struct profile *profile,
                                  size_t most);
