/* The ELF files that programs have mapped, each opened once for all processes.
 *
 * Addresses here are the file's own, before the loader moves them. */
#pragma once

#include <elf.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/alloc.h"
#include "symbols/symbol_table.h"

#define IMAGES_MAX 1024

struct extent {
    uint64_t start, end;
};

static inline bool extent_holds(struct extent extent, uint64_t address)
{
    return address >= extent.start && address < extent.end;
}

struct image {
    size_t index;
    int fd;
    struct stat status;
    ARRAY(Elf64_Phdr) segments;
    /* .eh_frame_hdr, and the sorted table in it. */
    uint64_t frame_header, frame_table, frame_count;
    /* NULL until a name is needed. */
    struct symbol_table *symbols;
    /* The last answer of image_cold_part. */
    uint64_t cold_owner;
    struct extent cold_part;
};

struct images;

struct images *images_new(void);
void images_free(struct images *images);

/* NULL unless `path` under `root` is still the file with that inode. "[vdso]" is this process's,
 * which the same kernel gave. */
struct image *images_open(struct images *images, int root, const char *path, uint64_t inode);

struct image *images_at(const struct images *images, size_t index);

bool image_address_of(const struct image *image, uint64_t file_offset, uint64_t *address);

/* The eight bytes at `address`; those that the file lacks are zero. */
uint64_t image_read(struct images *images, const struct image *image, uint64_t address);

/* NULL when it has no symbol. The name lasts as long as `images`. */
const char *image_function(struct image *image, uint64_t address);

/* Where the compiler put the rarely run part of the function at `start`; empty if nowhere. It
 * needs no symbols. */
struct extent image_cold_part(struct images *images, struct image *image, uint64_t start);
