#include "remote/exports.h"

#include <elf.h>

#include "elf/gnu_hash.h"

#define MAX_DYNAMIC_ENTRIES 1024
#define MAX_CHAIN 4096
#define MAX_NAME_SIZE 64

static void read_dynamic(struct exports *exports, struct py_reader *reader, uintptr_t address)
{
    Elf64_Dyn entry;
    for (size_t i = 0; i < MAX_DYNAMIC_ENTRIES; i++) {
        if (!reader->read(reader, address + i * sizeof entry, &entry, sizeof entry) || !entry.d_tag)
            return;
        /* Some loaders relocate these in place. */
        uintptr_t target = entry.d_un.d_ptr;
        target += target < exports->bias ? exports->bias : 0;
        if (entry.d_tag == DT_SYMTAB)
            exports->symbols = target;
        else if (entry.d_tag == DT_STRTAB)
            exports->names = target;
        else if (entry.d_tag == DT_GNU_HASH)
            exports->gnu_hash = target;
        else if (entry.d_tag == DT_HASH)
            exports->hash = target;
    }
}

bool exports_open(struct exports *exports, struct py_reader *reader, uintptr_t start)
{
    Elf64_Ehdr header;
    *exports = (struct exports){0};
    if (!reader->read(reader, start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    uintptr_t dynamic = 0;
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        if (!reader->read(reader, start + header.e_phoff + i * sizeof segment, &segment,
                          sizeof segment))
            return false;
        if (segment.p_type == PT_LOAD && segment.p_offset == 0)
            exports->bias = start - segment.p_vaddr;
        /* patchelf adds a small one after the real one. */
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_W &&
            segment.p_memsz > exports->data.size)
            exports->data = (struct py_extent){segment.p_vaddr, segment.p_memsz};
        if (segment.p_type == PT_DYNAMIC)
            dynamic = segment.p_vaddr;
    }
    exports->data.address += exports->bias;
    if (dynamic)
        read_dynamic(exports, reader, exports->bias + dynamic);
    return exports->symbols && exports->names && (exports->gnu_hash || exports->hash);
}

static uint32_t entry_of(struct py_reader *reader, uintptr_t table, size_t index)
{
    return (uint32_t)py_int(reader, table + index * sizeof(uint32_t), 0);
}

static struct py_extent match(const struct exports *exports, struct py_reader *reader, size_t index,
                              const char *name)
{
    Elf64_Sym symbol;
    char found[MAX_NAME_SIZE];
    size_t size = strlen(name) + 1;
    bool same =
        reader->read(reader, exports->symbols + index * sizeof symbol, &symbol, sizeof symbol) &&
        symbol.st_shndx != SHN_UNDEF && size <= sizeof found &&
        reader->read(reader, exports->names + symbol.st_name, found, size) &&
        memcmp(found, name, size) == 0;
    return same ? (struct py_extent){exports->bias + symbol.st_value, symbol.st_size}
                : (struct py_extent){0};
}

struct lookup {
    const struct exports *exports;
    struct py_reader *reader;
    struct py_extent found;
};

static bool read_word(void *context, uint64_t address, uint32_t *word)
{
    struct py_reader *reader = ((struct lookup *)context)->reader;
    return reader->read(reader, address, word, sizeof *word);
}

static bool take_if_named(void *context, const char *name, uint32_t index)
{
    struct lookup *lookup = context;
    lookup->found = match(lookup->exports, lookup->reader, index, name);
    return lookup->found.address;
}

static struct py_extent find_by_gnu_hash(const struct exports *exports, struct py_reader *reader,
                                         const char *name)
{
    struct lookup lookup = {.exports = exports, .reader = reader};
    gnu_hash_find(
        &(struct gnu_hash_search){name, exports->gnu_hash, read_word, take_if_named, &lookup});
    return lookup.found;
}

/* Two counts, the buckets, and for each symbol the next in its chain. */
static struct py_extent find_by_hash(const struct exports *exports, struct py_reader *reader,
                                     const char *name)
{
    size_t buckets = entry_of(reader, exports->hash, 0);
    uint32_t hash = 0;
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (uint8_t)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    size_t index = buckets ? entry_of(reader, exports->hash, 2 + hash % buckets) : 0;
    struct py_extent found = {0};
    for (int steps = 0; index && !found.address && steps < MAX_CHAIN; steps++) {
        found = match(exports, reader, index, name);
        index = entry_of(reader, exports->hash, 2 + buckets + index);
    }
    return found;
}

struct py_extent exports_find(const struct exports *exports, struct py_reader *reader,
                              const char *name)
{
    return exports->gnu_hash ? find_by_gnu_hash(exports, reader, name)
           : exports->hash   ? find_by_hash(exports, reader, name)
                             : (struct py_extent){0};
}
