/* The executable mappings of one process. */
#pragma once

#include "symbols/image.h"
#include "wire/record.h"

struct module {
    struct extent extent;
    uint64_t file_offset, inode;
    enum module_role role;
    char *path;
    /* Opened by the first sample in it. NULL if its file is gone or has been replaced. */
    struct image *image;
    bool opened;
};

struct module_map {
    struct images *images;
    /* See os/file.h. */
    int root;
    /* In order of address. */
    ARRAY(struct module) modules;
};

/* A place in a process's code. */
struct location {
    /* NULL when it is in none. Valid until the map next changes. */
    const struct module *module;
    /* NULL when nothing more is known. */
    struct image *image;
    uint64_t address;
};

void module_map_add(struct module_map *map, const struct record_module *record);
struct location module_map_locate(struct module_map *map, uint64_t address);
void module_map_free(struct module_map *map);
