#include "symbols/symbol_table.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "symbols/demangle.h"

#define BUILD_ID_MAX_SIZE 64

/* Small, since libtorch has hundreds of thousands. libdw's own lookup reads them all each time. */
struct symbol {
    uint32_t start, size;
    /* libdw's index, and one more than the index in `names` once it has been asked for. */
    uint32_t index, name;
};

struct symbol_table {
    Dwfl *dwfl;
    Dwfl_Module *module;
    int fd;
    off_t file_size;
    uint64_t base;
    ARRAY(struct symbol) symbols;
    ARRAY(char *) names;
};

/* libdw's own finders would also ask debuginfod servers. */
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum;
    const unsigned char *id;
    GElf_Addr address;
    int size = dwfl_module_build_id(module, &id, &address);
    if (size < 2 || size > BUILD_ID_MAX_SIZE)
        return -1;
    char hex[2 * BUILD_ID_MAX_SIZE + 1];
    for (int i = 0; i < size; i++)
        (void)snprintf(hex + 2 * i, 3, "%02x", id[i]);
    char *path = alloc_format("/usr/lib/debug/.build-id/%.2s/%s.debug", hex, hex + 2);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        *found = path;
    else
        free(path);
    return fd;
}

static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file,
                                         .section_address = dwfl_offline_section_address};

static const char *read_symbol(const struct symbol_table *table, uint32_t index, GElf_Sym *symbol,
                               GElf_Addr *address)
{
    return dwfl_module_getsym_info(table->module, (int)index, symbol, address, NULL, NULL, NULL);
}

static int compare_starts(const void *a, const void *b)
{
    const struct symbol *first = a, *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

static void index_functions(struct symbol_table *table)
{
    dwfl_module_info(table->module, NULL, &table->base, NULL, NULL, NULL, NULL, NULL);
    int count = dwfl_module_getsymtab(table->module);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        if (read_symbol(table, i, &symbol, &address) && GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
            symbol.st_shndx != SHN_UNDEF && symbol.st_size && symbol.st_size <= UINT32_MAX &&
            address - table->base <= UINT32_MAX)
            ARRAY_PUSH(table->symbols,
                       (struct symbol){address - table->base, symbol.st_size, i, 0});
    }
    if (table->symbols.count)
        qsort(table->symbols.items, table->symbols.count, sizeof(struct symbol), compare_starts);
}

struct symbol_table *symbol_table_load(int fd)
{
    struct symbol_table *table = alloc_zeroed(1, sizeof *table);
    struct stat status;
    table->fd = fd;
    if (fstat(fd, &status) != 0 || !(table->dwfl = dwfl_begin(&callbacks)))
        return table;
    table->file_size = status.st_size;
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy >= 0 && !(table->module = dwfl_report_elf(table->dwfl, "", "", copy, 0, true)))
        close(copy);
    dwfl_report_end(table->dwfl, NULL, NULL);
    if (table->module)
        index_functions(table);
    return table;
}

void symbol_table_free(struct symbol_table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->names.count; i++)
        free(table->names.items[i]);
    free(table->names.items);
    free(table->symbols.items);
    dwfl_end(table->dwfl);
    free(table);
}

/* Of aliases, "malloc" is better known than "__libc_malloc". */
static const char *best_alias(const struct symbol_table *table, const struct symbol *last)
{
    const char *best = NULL;
    for (size_t i = last - table->symbols.items + 1;
         i-- > 0 && table->symbols.items[i].start == last->start;) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = read_symbol(table, table->symbols.items[i].index, &symbol, &address);
        if (!name || !name[0] || (best && strspn(name, "_") > strspn(best, "_")))
            continue;
        if (!best || strspn(name, "_") < strspn(best, "_") || strlen(name) < strlen(best))
            best = name;
    }
    return best;
}

static void give_name(struct symbol_table *table, struct symbol *symbol)
{
    /* libdw maps the file, so reading one that was cut short in place would be fatal. */
    struct stat status;
    bool intact = fstat(table->fd, &status) == 0 && status.st_size == table->file_size;
    const char *name = intact ? best_alias(table, symbol) : NULL;
    ARRAY_PUSH(table->names, name ? demangle_symbol(name) : NULL);
    symbol->name = table->names.count;
}

const char *symbol_table_find(struct symbol_table *table, uint64_t address)
{
    uint64_t offset = address - table->base;
    size_t low = 0, high = table->symbols.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->symbols.items[middle].start <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    struct symbol *symbol = low ? &table->symbols.items[low - 1] : NULL;
    if (!symbol || offset - symbol->start >= symbol->size)
        return NULL;
    if (!symbol->name)
        give_name(table, symbol);
    return table->names.items[symbol->name - 1];
}
