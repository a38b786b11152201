#include "sampler/program/redirect.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "elf/gnu_hash.h"

/* The address must be aligned. The loader's own protection is put back afterwards. */
static bool overwrite(const struct dl_phdr_info *module, uintptr_t address, uintptr_t value)
{
    uintptr_t page_size = getpagesize(), page = address & -page_size;
    int protection = PROT_NONE;
    bool sealed = false;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD && address >= start && address < end)
            protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                         (segment->p_flags & PF_X ? PROT_EXEC : 0);
        if (segment->p_type == PT_GNU_RELRO)
            sealed = page >= (start & -page_size) && page < (end & -page_size);
    }
    if (protection == PROT_NONE)
        return false;
    protection = sealed ? PROT_READ : protection;
    bool locked = !(protection & PROT_WRITE);
    if (locked && mprotect((void *)page, page_size, protection | PROT_WRITE) != 0)
        return false;
    __atomic_store_n((uintptr_t *)address, value, __ATOMIC_RELEASE);
    if (locked)
        mprotect((void *)page, page_size, protection);
    return true;
}

struct definition {
    const ElfW(Sym) * symbol;
    uintptr_t replacement;
};

static int redefine_in(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    const struct definition *definition = context;
    return overwrite(module, (uintptr_t)&definition->symbol->st_value,
                     definition->replacement - module->dlpi_addr);
}

static bool redefine(const struct redirection *redirection)
{
    Dl_info found;
    struct definition definition = {.replacement = (uintptr_t)redirection->replacement};
    return dladdr1(redirection->original, &found, (void **)&definition.symbol, RTLD_DL_SYMENT) &&
           definition.symbol && strcmp(found.dli_sname, redirection->name) == 0 &&
           dl_iterate_phdr(redefine_in, &definition);
}

static uintptr_t dynamic_value(const struct dl_phdr_info *module, int tag)
{
    for (int i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        const ElfW(Dyn) *entry = (void *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_val;
    }
    return 0;
}

static uintptr_t dynamic_address(const struct dl_phdr_info *module, int tag)
{
    uintptr_t value = dynamic_value(module, tag);
    /* The loader makes these absolute only where it can write to them. */
    return value + (value && value < module->dlpi_addr ? module->dlpi_addr : 0);
}

struct rebinding {
    const struct redirection *redirections;
    size_t count;
    uintptr_t module_start;
};

/* By name too: a wrapper that calls the original by another, as __libc_malloc, would loop. */
static bool rebind_table(const struct dl_phdr_info *module, const struct rebinding *rebinding,
                         int table_tag, int size_tag, size_t first)
{
    const ElfW(Rela) *entries = (void *)dynamic_address(module, table_tag);
    const ElfW(Sym) *symbols = (void *)dynamic_address(module, DT_SYMTAB);
    const char *names = (void *)dynamic_address(module, DT_STRTAB);
    size_t count =
        entries && symbols && names ? dynamic_value(module, size_tag) / sizeof *entries : 0;
    uintptr_t lowest = UINTPTR_MAX, highest = 0;
    for (size_t j = 0; j < rebinding->count; j++) {
        uintptr_t original = (uintptr_t)rebinding->redirections[j].original;
        lowest = original && original < lowest ? original : lowest;
        highest = original > highest ? original : highest;
    }
    for (size_t i = first; i < count; i++) {
        uintptr_t slot = module->dlpi_addr + entries[i].r_offset;
        size_t symbol = ELF64_R_SYM(entries[i].r_info);
        uintptr_t value = symbol && slot % sizeof(void *) == 0 ? *(uintptr_t *)slot : 0;
        for (size_t j = 0; value >= lowest && value <= highest && j < rebinding->count; j++) {
            const struct redirection *redirection = &rebinding->redirections[j];
            if (value == (uintptr_t)redirection->original &&
                strcmp(names + symbols[symbol].st_name, redirection->name) == 0 &&
                !overwrite(module, slot, (uintptr_t)redirection->replacement))
                return false;
        }
    }
    return true;
}

static int fails_to_rebind(struct dl_phdr_info *module, size_t size, void *rebinding)
{
    (void)size;
    return !rebind_table(module, rebinding, DT_JMPREL, DT_PLTRELSZ, 0) ||
           !rebind_table(module, rebinding, DT_RELA, DT_RELASZ,
                         dynamic_value(module, DT_RELACOUNT));
}

/* Once the definitions have been changed. */
static bool rebind_everywhere(const struct redirection *redirections, size_t count)
{
    /* Takes the loader's lock, so a library that was being bound to the originals is now whole. */
    Dl_info unused;
    dladdr((void *)rebind_everywhere, &unused);
    return !dl_iterate_phdr(fails_to_rebind, &(struct rebinding){redirections, count, 0});
}

bool redirect_calls(const struct redirection *redirections, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (redirections[i].original && !redefine(&redirections[i]))
            return false;
    return rebind_everywhere(redirections, count);
}

struct lookup {
    const struct dl_phdr_info *module;
    const ElfW(Sym) * symbols;
    const struct redirection *redirection;
};

static bool load_word(void *context, uint64_t address, uint32_t *word)
{
    (void)context;
    *word = *(const uint32_t *)address;
    return true;
}

static bool is_definition(void *context, const char *name, uint32_t index)
{
    const struct lookup *lookup = context;
    const char *names = (void *)dynamic_address(lookup->module, DT_STRTAB);
    return names && lookup->symbols[index].st_shndx != SHN_UNDEF &&
           strcmp(names + lookup->symbols[index].st_name, name) == 0;
}

/* Only a failure ends the search, since a name has a symbol for each of its versions. */
static bool fails_to_redefine(void *context, const char *name, uint32_t index)
{
    const struct lookup *lookup = context;
    const struct redirection *redirection = lookup->redirection;
    const ElfW(Sym) *symbol = &lookup->symbols[index];
    uintptr_t bias = lookup->module->dlpi_addr;
    void *wanted = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? redirection->resolver
                   : bias + symbol->st_value == (uintptr_t)redirection->original
                       ? redirection->replacement
                       : NULL;
    return wanted && is_definition(context, name, index) &&
           !overwrite(lookup->module, (uintptr_t)&symbol->st_value, (uintptr_t)wanted - bias);
}

/* By the GNU hash table, since dladdr1 reads every symbol. */
static bool find_symbol(const struct dl_phdr_info *module, const struct redirection *redirection,
                        bool (*accept)(void *context, const char *name, uint32_t index))
{
    struct lookup lookup = {module, (void *)dynamic_address(module, DT_SYMTAB), redirection};
    return lookup.symbols && gnu_hash_find(&(struct gnu_hash_search){
                                 redirection->name, dynamic_address(module, DT_GNU_HASH), load_word,
                                 accept, &lookup});
}

bool redirect_is_defined(const struct dl_phdr_info *module, const char *name)
{
    return find_symbol(module, &(struct redirection){.name = name}, is_definition);
}

static bool starts_at(const struct dl_phdr_info *module, uintptr_t start)
{
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_LOAD)
            return module->dlpi_addr + module->dlpi_phdr[i].p_vaddr == start;
    return false;
}

static int redefine_all(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    const struct rebinding *rebinding = context;
    if (!starts_at(module, rebinding->module_start))
        return 0;
    for (size_t i = 0; i < rebinding->count; i++)
        find_symbol(module, &rebinding->redirections[i], fails_to_redefine);
    return 1;
}

void redirect_lookups(uintptr_t module_start, const struct redirection *redirections, size_t count)
{
    dl_iterate_phdr(redefine_all, &(struct rebinding){redirections, count, module_start});
}

/* By name, since a slot that is bound lazily does not hold the original yet. */
static bool rebind_imports(const struct dl_phdr_info *module, const struct rebinding *rebinding,
                           int table_tag, int size_tag, size_t first)
{
    const ElfW(Rela) *entries = (void *)dynamic_address(module, table_tag);
    const ElfW(Sym) *symbols = (void *)dynamic_address(module, DT_SYMTAB);
    const char *names = (void *)dynamic_address(module, DT_STRTAB);
    size_t count =
        entries && symbols && names ? dynamic_value(module, size_tag) / sizeof *entries : 0;
    bool found = false;
    for (size_t i = first; i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(entries[i].r_info)];
        /* An extension is linked without Python, so what it takes from there has no type. */
        int type = ELF64_ST_TYPE(symbol->st_info);
        if (symbol->st_shndx != SHN_UNDEF || (type != STT_FUNC && type != STT_NOTYPE))
            continue;
        for (size_t j = 0; j < rebinding->count; j++) {
            const struct redirection *redirection = &rebinding->redirections[j];
            if (redirection->original && strcmp(names + symbol->st_name, redirection->name) == 0)
                found |= overwrite(module, module->dlpi_addr + entries[i].r_offset,
                                   (uintptr_t)redirection->replacement);
        }
    }
    return found;
}

bool redirect_imports_of(const struct dl_phdr_info *module, const struct redirection *redirections,
                         size_t count)
{
    const struct rebinding *rebinding = &(struct rebinding){redirections, count, 0};
    bool found = rebind_imports(module, rebinding, DT_JMPREL, DT_PLTRELSZ, 0);
    /* Most entries of this table name no symbol, and come first. */
    found |=
        rebind_imports(module, rebinding, DT_RELA, DT_RELASZ, dynamic_value(module, DT_RELACOUNT));
    return found;
}

static int copy_if_at(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct dl_phdr_info *found = context;
    if (!starts_at(module, found->dlpi_addr))
        return 0;
    *found = (struct dl_phdr_info){.dlpi_addr = module->dlpi_addr,
                                   .dlpi_phdr = module->dlpi_phdr,
                                   .dlpi_phnum = module->dlpi_phnum};
    return 1;
}

struct dl_phdr_info redirect_find_module(uintptr_t start)
{
    struct dl_phdr_info found = {.dlpi_addr = start};
    dl_iterate_phdr(copy_if_at, &found);
    return found;
}

bool redirect_imports(uintptr_t module_start, const struct redirection *redirections, size_t count)
{
    struct dl_phdr_info module = redirect_find_module(module_start);
    return redirect_imports_of(&module, redirections, count);
}

static bool has_segment_at(const struct dl_phdr_info *module, const void *address, unsigned flags)
{
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
            (uintptr_t)address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static int fails_where_defined(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    const struct rebinding *rebinding = context;
    for (size_t i = 0; i < rebinding->count; i++) {
        const struct redirection *redirection = &rebinding->redirections[i];
        if (has_segment_at(module, redirection->original, PF_X) &&
            find_symbol(module, redirection, fails_to_redefine))
            return true;
    }
    return false;
}

bool redirect_everywhere(const struct redirection *redirections, size_t count)
{
    return !dl_iterate_phdr(fails_where_defined, &(struct rebinding){redirections, count, 0}) &&
           rebind_everywhere(redirections, count);
}

struct table_search {
    const char *type_name;
    size_t count, found;
    struct virtual_table *table;
};

static bool is_table_of(const struct dl_phdr_info *module, const struct table_search *search,
                        void **words, const void *type)
{
    if (words[1] != type || words[0])
        return false;
    for (size_t i = 0; i < search->count; i++)
        if (!has_segment_at(module, words[VIRTUAL_TABLE_HEADER + i], PF_X))
            return false;
    return true;
}

/* A type_info's second word points to its name, and a table's to its type_info. */
static void search_words(const struct dl_phdr_info *module, struct table_search *search,
                         void **words, size_t count)
{
    for (size_t type = 0; type + 1 < count; type++) {
        if (words[type + 1] != search->type_name)
            continue;
        for (size_t i = 0; i + VIRTUAL_TABLE_HEADER + search->count <= count; i++)
            if (is_table_of(module, search, &words[i], &words[type])) {
                search->table->methods = &words[i + VIRTUAL_TABLE_HEADER];
                search->found++;
            }
    }
}

/* Both are constants with addresses in them, so they lie in what the loader seals. */
static int search_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct table_search *search = context;
    if (!has_segment_at(module, search->type_name, PF_R))
        return 0;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD) {
            search->table->module_start = search->table->module_start ?: start;
            search->table->module_end = start + segment->p_memsz;
        }
        if (segment->p_type == PT_GNU_RELRO && start % sizeof(void *) == 0)
            search_words(module, search, (void **)start, segment->p_filesz / sizeof(void *));
    }
    return 1;
}

bool redirect_find_virtual_table(const char *type_name, size_t count, struct virtual_table *table)
{
    struct table_search search = {type_name, count, 0, table};
    *table = (struct virtual_table){0};
    dl_iterate_phdr(search_module, &search);
    return search.found == 1;
}

struct slot_change {
    void **slot;
    void *replacement;
};

static int change_slot_in(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    const struct slot_change *change = context;
    return overwrite(module, (uintptr_t)change->slot, (uintptr_t)change->replacement);
}

bool redirect_slot(void **slot, void *replacement)
{
    return dl_iterate_phdr(change_slot_in, &(struct slot_change){slot, replacement});
}
