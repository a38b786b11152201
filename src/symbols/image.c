#include "symbols/image.h"

#include <dwarf.h>
#include <gelf.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/hash.h"
#include "os/file.h"

#define BLOCK_SIZE 1024
#define BLOCK_COUNT 256

/* Read, not mapped: that costs no memory for a huge library, and is safe if it is overwritten. */
struct block {
    const struct image *image;
    uint64_t number;
    /* With room for a word that starts at the last byte. */
    uint8_t bytes[BLOCK_SIZE + sizeof(uint64_t)];
};

struct images {
    ARRAY(struct image *) all;
    struct image *vdso;
    struct block blocks[BLOCK_COUNT];
};

struct images *images_new(void)
{
    elf_version(EV_CURRENT);
    return alloc_zeroed(1, sizeof(struct images));
}

void images_free(struct images *images)
{
    for (size_t i = 0; i < images->all.count; i++) {
        struct image *image = images->all.items[i];
        symbol_table_free(image->symbols);
        free(image->segments.items);
        close(image->fd);
        free(image);
    }
    free(images->all.items);
    free(images);
}

struct image *images_at(const struct images *images, size_t index)
{
    return index < images->all.count ? images->all.items[index] : NULL;
}

bool image_address_of(const struct image *image, uint64_t file_offset, uint64_t *address)
{
    for (size_t i = 0; i < image->segments.count; i++) {
        const Elf64_Phdr *segment = &image->segments.items[i];
        if (file_offset - segment->p_offset < segment->p_filesz) {
            *address = file_offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

static uint64_t read_word(struct images *images, const struct image *image, uint64_t offset)
{
    uint64_t number = offset / BLOCK_SIZE, word;
    struct block *block = &images->blocks[hash_word(number + (image->index << 40)) % BLOCK_COUNT];
    if (block->image != image || block->number != number) {
        *block = (struct block){.image = image, .number = number};
        (void)!pread(image->fd, block->bytes, sizeof block->bytes, (off_t)(number * BLOCK_SIZE));
    }
    memcpy(&word, block->bytes + offset % BLOCK_SIZE, sizeof word);
    return word;
}

uint64_t image_read(struct images *images, const struct image *image, uint64_t address)
{
    for (size_t i = 0; i < image->segments.count; i++) {
        const Elf64_Phdr *segment = &image->segments.items[i];
        /* libunwind reads whole aligned words, which may begin just before a segment. */
        uint64_t from_start = address - segment->p_vaddr;
        if (from_start + sizeof(uint64_t) - 1 < segment->p_filesz + sizeof(uint64_t) - 1)
            return read_word(images, image, segment->p_offset + from_start);
    }
    return 0;
}

static int32_t read_signed(struct images *images, const struct image *image, uint64_t address)
{
    return (int32_t)image_read(images, image, address);
}

/* Linkers write one layout: a version, three encodings, a pointer, a count, and pairs. */
static void read_frame_header(struct images *images, struct image *image)
{
    uint64_t start = image_read(images, image, image->frame_header);
    uint8_t bytes[4];
    memcpy(bytes, &start, sizeof bytes);
    if (bytes[0] != 1 || (bytes[1] & 0x07) != DW_EH_PE_udata4 || bytes[2] != DW_EH_PE_udata4 ||
        bytes[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return;
    image->frame_count = (uint32_t)read_signed(images, image, image->frame_header + 8);
    image->frame_table = image->frame_header + 12;
}

static struct image *add_image(struct images *images, int fd, const struct stat *status)
{
    struct image *image = alloc_zeroed(1, sizeof *image);
    *image = (struct image){.index = images->all.count, .fd = fd, .status = *status};
    ARRAY_PUSH(images->all, image);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Phdr segment;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD)
            ARRAY_PUSH(image->segments, segment);
        if (segment.p_type == PT_GNU_EH_FRAME)
            image->frame_header = segment.p_vaddr;
    }
    elf_end(elf);
    if (image->frame_header)
        read_frame_header(images, image);
    return image;
}

static struct image *open_vdso(struct images *images)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (images->vdso || !header)
        return images->vdso;
    int fd = memfd_create("vdso", MFD_CLOEXEC);
    if (fd < 0)
        return NULL;
    (void)!write(fd, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
    return images->vdso = add_image(images, fd, &(struct stat){0});
}

static bool is_same_version(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

struct image *images_open(struct images *images, int root, const char *path, uint64_t inode)
{
    if (strcmp(path, "[vdso]") == 0)
        return open_vdso(images);
    struct stat status;
    int fd = os_open_regular(root, path, &status);
    if (fd < 0)
        return NULL;
    struct image *image = NULL;
    /* overlayfs puts a layer's number in the high bits. */
    if ((uint32_t)status.st_ino == (uint32_t)inode) {
        for (size_t i = 0; !image && i < images->all.count; i++)
            if (is_same_version(&images->all.items[i]->status, &status))
                image = images->all.items[i];
        if (!image && images->all.count < IMAGES_MAX)
            return add_image(images, fd, &status);
    }
    close(fd);
    return image;
}

const char *image_function(struct image *image, uint64_t address)
{
    if (!image->symbols)
        image->symbols = symbol_table_load(image->fd);
    return symbol_table_find(image->symbols, address);
}

/* The address of the frame description that starts at `start`, or 0. */
static uint64_t find_description(struct images *images, const struct image *image, uint64_t start)
{
    for (uint64_t low = 0, high = image->frame_count; low < high;) {
        uint64_t middle = low + (high - low) / 2, pair = image->frame_table + 8 * middle;
        uint64_t found = image->frame_header + read_signed(images, image, pair);
        if (found == start)
            return image->frame_header + read_signed(images, image, pair + 4);
        if (found < start)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

/* The cold part's description comes right after the function's own. It is told from that of the
 * next function by its first instruction: its frame is already there at its first byte.
 * A description has a length, a parent, a start and a size, of four bytes each; then extra data
 * behind a length byte; then instructions. */
static struct extent find_cold_part(struct images *images, const struct image *image,
                                    uint64_t start)
{
    uint64_t own = find_description(images, image, start);
    uint64_t next = own + 4 + (uint32_t)read_signed(images, image, own);
    uint64_t cold = next + 8 + read_signed(images, image, next + 8);
    if (!own || find_description(images, image, cold) != next)
        return (struct extent){0};
    uint8_t extra_size = image_read(images, image, next + 16);
    uint8_t first = image_read(images, image, next + 17 + extra_size);
    if (first != DW_CFA_def_cfa && first != DW_CFA_def_cfa_offset)
        return (struct extent){0};
    return (struct extent){cold, cold + (uint32_t)read_signed(images, image, next + 12)};
}

struct extent image_cold_part(struct images *images, struct image *image, uint64_t start)
{
    if (image->cold_owner != start)
        image->cold_part = find_cold_part(images, image, image->cold_owner = start);
    return image->cold_part;
}
