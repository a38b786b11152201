#include "symbols/module_map.h"

#include <limits.h>
#include <stdlib.h>

#define MODULES_MAX 8192
#define DELETED " (deleted)"

static char *path_of(struct span path)
{
    size_t size = strlen(DELETED);
    if (path.size > size && memcmp(path.data + path.size - size, DELETED, size) == 0)
        path.size -= size;
    return alloc_text(path);
}

/* The first module that ends after `address`. */
static size_t search(const struct module_map *map, uint64_t address)
{
    size_t low = 0;
    for (size_t count = map->modules.count; count > 0;) {
        size_t half = count / 2;
        bool before = map->modules.items[low + half].extent.end <= address;
        low += before ? half + 1 : 0;
        count = before ? count - half - 1 : half;
    }
    return low;
}

void module_map_add(struct module_map *map, const struct record_module *record)
{
    size_t first = search(map, record->start), end = first, count = map->modules.count;
    while (end < count && map->modules.items[end].extent.start < record->end)
        end++;
    if (record->start >= record->end || record->path.size > PATH_MAX ||
        (end == first && count == MODULES_MAX))
        return;
    ARRAY_RESERVE(map->modules, count + 1);
    struct module *items = map->modules.items;
    for (size_t i = first; i < end; i++)
        free(items[i].path);
    memmove(items + first + 1, items + end, (count - end) * sizeof *items);
    map->modules.count = count + 1 - (end - first);
    items[first] = (struct module){.extent = {record->start, record->end},
                                   .file_offset = record->file_offset,
                                   .inode = record->inode,
                                   .role = record->role,
                                   .path = path_of(record->path)};
}

struct location module_map_locate(struct module_map *map, uint64_t address)
{
    size_t index = search(map, address);
    if (index == map->modules.count || !extent_holds(map->modules.items[index].extent, address))
        return (struct location){0};
    struct module *module = &map->modules.items[index];
    if (!module->opened)
        module->image = images_open(map->images, map->root, module->path, module->inode);
    module->opened = true;
    struct location location = {.module = module};
    uint64_t offset = address - module->extent.start + module->file_offset;
    if (module->image && image_address_of(module->image, offset, &location.address))
        location.image = module->image;
    return location;
}

void module_map_free(struct module_map *map)
{
    for (size_t i = 0; i < map->modules.count; i++)
        free(map->modules.items[i].path);
    free(map->modules.items);
}
