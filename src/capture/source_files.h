/* Reads the source files that a profile asks for, and notices when they are edited. */
#pragma once

#include <sys/stat.h>

#include "profile/feed/feed.h"

struct watched_source {
    uint32_t file_id;
    struct timespec modified;
};

/* Empty when zeroed. */
struct source_files {
    ARRAY(struct watched_source) watched;
    size_t next;
    int64_t next_check_ns;
};

/* For the feed of an agent that has this root, as in os/file.h, and this pid here. */
struct source_reader source_files_reader(int *root, pid_t pid);

/* Takes on the files that were read for the agent that spoke last. `started_ns` is when its process
 * started, or 0 if the profile knows. */
void source_files_load(struct source_files *sources, struct profile *profile, int root,
                       int64_t started_ns);

/* Looks at a few files a second. An edited one keeps the text that the program runs. */
void source_files_check(struct source_files *sources, struct profile *profile);

void source_files_free(struct source_files *sources);
