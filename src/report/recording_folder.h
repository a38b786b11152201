/* The files of --record-dir. Each is named by its start in UTC and by its recorder, as
 * 20261231T031204.250Z-5f3a9c.pytop; no other file in the folder is pytop's. */
#pragma once

#include "base/alloc.h"
#include "base/clock.h"

/* A recorder starts a new file at least this often. */
#define FOLDER_FILE_NS (3600 * NS_PER_S)

struct folder_file {
    char *path;
    /* Since 1970. */
    int64_t start_ns;
    uint32_t recorder;
    int64_t bytes;
    /* Someone has gzipped it since. */
    bool is_gzipped;
};

/* Oldest first. Empty when zeroed. */
struct folder_files {
    struct folder_file *items;
    size_t count, capacity;
};

/* To be freed. Only the lowest 24 bits of `recorder` count. */
char *recording_folder_path(const char *folder, int64_t start_ns, uint32_t recorder);

/* Replaces the list. False, with errno set, if the folder cannot be read. */
bool recording_folder_list(const char *folder, struct folder_files *files);
void recording_folder_free(struct folder_files *files);
