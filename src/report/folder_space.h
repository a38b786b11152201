/* Keeps a recorder's folder within --keep and within its disk, by removing the oldest files. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "report/recording_folder.h"

/* Start with only the first two set. */
struct folder_space {
    char *folder;
    int64_t keep_bytes;
    /* The file that is being written, if `path` is not NULL. */
    char *path;
    int fd;
    int64_t file_bytes;
    /* It holds something worth keeping, so a full disk may cost every other file. */
    bool is_established;
    /* What it is given until then. */
    struct buffer head;
    /* Nothing has been written since a file was removed for the disk's sake; and that has failed.
     */
    bool has_just_removed, removes_in_vain;
    /* The rest of the folder's files. */
    struct folder_files others;
    int64_t others_bytes, next_listing_ns;
};

/* Makes the folder and those above it. False, with errno set, unless files can be made in it. */
bool folder_space_prepare(const char *folder);

/* A new file, without a buffer; NULL with errno set. fclose ends it, and removes it unless it is
 * established. */
FILE *folder_space_open(struct folder_space *space, int64_t start_ns, uint32_t recorder);

/* Writes what the file has been given so far, and from then on the rest. False with errno set. */
bool folder_space_establish(struct folder_space *space);

/* How much all files can have together: --keep, or less on a small disk. */
int64_t folder_space_room(const struct folder_space *space);

/* Whether someone has removed the open file. */
bool folder_space_has_lost_file(const struct folder_space *space);
