#include "elf/elf_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/span.h"
#include "elf/gnu_hash.h"
#include "os/plain_io.h"

/* Ends each walk of a damaged table. */
#define MAX_ENTRIES 512
#define GLIBC_PREFIX "GLIBC_2."

bool elf_file_open(struct elf_file *file, int directory, const char *path)
{
    struct stat status;
    memset(file, 0, sizeof *file);
    if (fstatat(directory, path, &status, AT_EMPTY_PATH) != 0 || !S_ISREG(status.st_mode))
        return false;
    file->size = (uint64_t)status.st_size;
    file->owns_fd = path[0] || os_plain_read(directory, file->window, 0, 0) != 0;
    file->fd = path[0]         ? os_plain_open(directory, path)
               : file->owns_fd ? os_plain_reopen(directory)
                               : directory;
    return file->fd >= 0;
}

void elf_file_close(struct elf_file *file)
{
    if (file->owns_fd)
        os_plain_close(file->fd);
}

static bool fetch(struct elf_file *file, uint64_t offset, void *out, size_t size)
{
    if (offset > file->size || size > file->size - offset)
        return false;
    if (offset < file->window_at || offset + size > file->window_at + file->window_size) {
        long got = os_plain_read(file->fd, file->window, sizeof file->window, offset);
        file->window_at = offset;
        file->window_size = got > 0 ? (uint64_t)got : 0;
        if (file->window_size < size)
            return false;
    }
    memcpy(out, file->window + (offset - file->window_at), size);
    return true;
}

void elf_file_text(struct elf_file *file, uint64_t offset, char *text, size_t capacity)
{
    uint64_t left = offset < file->size ? file->size - offset : 0;
    size_t size = left < capacity - 1 ? left : capacity - 1;
    text[fetch(file, offset, text, size) ? size : 0] = '\0';
}

/* The two classes agree on what comes before the entry point. */
static bool read_header(struct elf_file *file, Elf64_Ehdr *header)
{
    Elf32_Ehdr narrow;
    if (!fetch(file, 0, header, sizeof *header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    file->bits = header->e_ident[EI_CLASS] == ELFCLASS64 ? 64 : 32;
    file->machine = header->e_machine;
    file->shared_object = header->e_type == ET_DYN;
    if (file->bits == 32 && fetch(file, 0, &narrow, sizeof narrow)) {
        header->e_phoff = narrow.e_phoff;
        header->e_phnum = narrow.e_phnum;
    }
    return header->e_phnum <= MAX_ENTRIES;
}

static bool read_segment(struct elf_file *file, const Elf64_Ehdr *header, size_t index,
                         Elf64_Phdr *segment)
{
    Elf32_Phdr narrow;
    if (file->bits == 64)
        return fetch(file, header->e_phoff + index * sizeof *segment, segment, sizeof *segment);
    if (!fetch(file, header->e_phoff + index * sizeof narrow, &narrow, sizeof narrow))
        return false;
    *segment = (Elf64_Phdr){
        .p_type = narrow.p_type, .p_offset = narrow.p_offset, .p_filesz = narrow.p_filesz};
    return true;
}

/* From an address to a place in the file. */
static uint64_t locate(struct elf_file *file, const Elf64_Ehdr *header, uint64_t address)
{
    Elf64_Phdr segment;
    for (size_t i = 0; address && i < header->e_phnum && read_segment(file, header, i, &segment);
         i++)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return segment.p_offset + (address - segment.p_vaddr);
    return 0;
}

static void read_dynamic(struct elf_file *file, const Elf64_Ehdr *header, uint64_t offset)
{
    const struct {
        int64_t tag;
        uint64_t *place;
    } tables[] = {
        {DT_STRTAB, &file->strings}, {DT_SYMTAB, &file->symbols},     {DT_GNU_HASH, &file->hash},
        {DT_VERNEED, &file->needs},  {DT_VERDEF, &file->definitions},
    };
    Elf64_Dyn entry;
    for (size_t i = 0; i < MAX_ENTRIES; i++) {
        if (!fetch(file, offset + i * sizeof entry, &entry, sizeof entry) || entry.d_tag == DT_NULL)
            break;
        if (entry.d_tag == DT_NEEDED && file->needed_count < COUNT_OF(file->needed))
            file->needed[file->needed_count++] = (uint32_t)entry.d_un.d_val;
        for (size_t j = 0; j < COUNT_OF(tables); j++)
            if (entry.d_tag == tables[j].tag)
                *tables[j].place = entry.d_un.d_ptr;
    }
    for (size_t j = 0; j < COUNT_OF(tables); j++)
        *tables[j].place = locate(file, header, *tables[j].place);
}

bool elf_file_parse(struct elf_file *file)
{
    Elf64_Ehdr header;
    if (!read_header(file, &header))
        return false;
    uint64_t dynamic = 0;
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        if (!read_segment(file, &header, i, &segment) ||
            (segment.p_filesz && segment.p_offset + segment.p_filesz > file->size))
            return false;
        if (segment.p_type == PT_INTERP)
            file->loader = segment.p_offset;
        if (segment.p_type == PT_DYNAMIC)
            dynamic = segment.p_offset;
    }
    if (dynamic && file->bits == 64)
        read_dynamic(file, &header, dynamic);
    return true;
}

static bool fetch_word(void *file, uint64_t offset, uint32_t *word)
{
    return fetch(file, offset, word, sizeof *word);
}

static bool is_symbol_named(void *context, const char *name, uint32_t index)
{
    struct elf_file *file = context;
    Elf64_Sym symbol;
    char text[64];
    if (!fetch(file, file->symbols + index * sizeof symbol, &symbol, sizeof symbol))
        return false;
    elf_file_text(file, file->strings + symbol.st_name, text, sizeof text);
    return symbol.st_shndx != SHN_UNDEF && strcmp(text, name) == 0;
}

bool elf_file_exports(struct elf_file *file, const char *name)
{
    return gnu_hash_find(
        &(struct gnu_hash_search){name, file->hash, fetch_word, is_symbol_named, file});
}

/* The names are read afterwards, so that the window does not swing between two tables. */
struct versions {
    uint32_t names[64];
    size_t count;
};

static unsigned newest_glibc(struct elf_file *file, const struct versions *versions)
{
    unsigned newest = 0;
    for (size_t i = 0; i < versions->count; i++) {
        char name[sizeof GLIBC_PREFIX + 3] = {0};
        elf_file_text(file, file->strings + versions->names[i], name, sizeof name);
        if (strncmp(name, GLIBC_PREFIX, strlen(GLIBC_PREFIX)) != 0)
            continue;
        unsigned minor = 0;
        for (const char *c = name + strlen(GLIBC_PREFIX); *c >= '0' && *c <= '9'; c++)
            minor = minor * 10 + (unsigned)(*c - '0');
        newest = minor > newest ? minor : newest;
    }
    return newest;
}

unsigned elf_file_glibc_needed(struct elf_file *file)
{
    struct versions versions = {0};
    Elf64_Verneed library;
    uint64_t at = file->needs;
    for (size_t i = 0; at && i < MAX_ENTRIES && fetch(file, at, &library, sizeof library); i++) {
        Elf64_Vernaux version;
        for (uint64_t next = at + library.vn_aux;
             next && versions.count < COUNT_OF(versions.names) &&
             fetch(file, next, &version, sizeof version);
             next = version.vna_next ? next + version.vna_next : 0)
            versions.names[versions.count++] = version.vna_name;
        at = library.vn_next ? at + library.vn_next : 0;
    }
    return newest_glibc(file, &versions);
}

unsigned elf_file_glibc_defined(struct elf_file *file)
{
    struct versions versions = {0};
    Elf64_Verdef version;
    Elf64_Verdaux name;
    for (uint64_t at = file->definitions; at && versions.count < COUNT_OF(versions.names) &&
                                          fetch(file, at, &version, sizeof version) &&
                                          fetch(file, at + version.vd_aux, &name, sizeof name);
         at = version.vd_next ? at + version.vd_next : 0)
        versions.names[versions.count++] = name.vda_name;
    return newest_glibc(file, &versions);
}
