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

static bool rebind_table(const struct dl_phdr_info *module, const struct rebinding *rebinding,
                         int table_tag, int size_tag)
{
    const ElfW(Rela) *entries = (void *)dynamic_address(module, table_tag);
    size_t count = entries ? dynamic_value(module, size_tag) / sizeof(ElfW(Rela)) : 0;
    for (size_t i = 0; i < count; i++) {
        uintptr_t slot = module->dlpi_addr + entries[i].r_offset;
        if (!ELF64_R_SYM(entries[i].r_info) || slot % sizeof(void *))
            continue;
        for (size_t j = 0; j < rebinding->count; j++) {
            const struct redirection *redirection = &rebinding->redirections[j];
            if (redirection->original && *(void **)slot == redirection->original &&
                !overwrite(module, slot, (uintptr_t)redirection->replacement))
                return false;
        }
    }
    return true;
}

static int fails_to_rebind(struct dl_phdr_info *module, size_t size, void *rebinding)
{
    (void)size;
    return !rebind_table(module, rebinding, DT_JMPREL, DT_PLTRELSZ) ||
           !rebind_table(module, rebinding, DT_RELA, DT_RELASZ);
}

bool redirect_calls(const struct redirection *redirections, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (redirections[i].original && !redefine(&redirections[i]))
            return false;
    /* Takes the loader's lock, so a library that was being bound to the originals is now whole. */
    Dl_info unused;
    dladdr((void *)redirect_calls, &unused);
    return !dl_iterate_phdr(fails_to_rebind, &(struct rebinding){redirections, count, 0});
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

/* Never ends the search, since a name has a symbol for each of its versions. */
static bool redefine_symbol(void *context, const char *name, uint32_t index)
{
    (void)name;
    const struct lookup *lookup = context;
    uintptr_t bias = lookup->module->dlpi_addr;
    const ElfW(Addr) *value = &lookup->symbols[index].st_value;
    if (bias + *value == (uintptr_t)lookup->redirection->original)
        overwrite(lookup->module, (uintptr_t)value,
                  (uintptr_t)lookup->redirection->replacement - bias);
    return false;
}

/* By the GNU hash table, since dladdr1 reads every symbol. */
static void redefine_by_hash(const struct dl_phdr_info *module,
                             const struct redirection *redirection)
{
    struct lookup lookup = {module, (void *)dynamic_address(module, DT_SYMTAB), redirection};
    if (lookup.symbols)
        gnu_hash_find(&(struct gnu_hash_search){redirection->name,
                                                dynamic_address(module, DT_GNU_HASH), load_word,
                                                redefine_symbol, &lookup});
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
        redefine_by_hash(module, &rebinding->redirections[i]);
    return 1;
}

void redirect_lookups(uintptr_t module_start, const struct redirection *redirections, size_t count)
{
    dl_iterate_phdr(redefine_all, &(struct rebinding){redirections, count, module_start});
}

/* By name, since a slot that is bound lazily does not hold the original yet. */
static void rebind_imports(const struct dl_phdr_info *module, const struct rebinding *rebinding,
                           int table_tag, int size_tag, size_t first)
{
    const ElfW(Rela) *entries = (void *)dynamic_address(module, table_tag);
    const ElfW(Sym) *symbols = (void *)dynamic_address(module, DT_SYMTAB);
    const char *names = (void *)dynamic_address(module, DT_STRTAB);
    size_t count =
        entries && symbols && names ? dynamic_value(module, size_tag) / sizeof *entries : 0;
    for (size_t i = first; i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(entries[i].r_info)];
        if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        for (size_t j = 0; j < rebinding->count; j++) {
            const struct redirection *redirection = &rebinding->redirections[j];
            if (redirection->original && strcmp(names + symbol->st_name, redirection->name) == 0)
                overwrite(module, module->dlpi_addr + entries[i].r_offset,
                          (uintptr_t)redirection->replacement);
        }
    }
}

static int rebind_all_imports(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    const struct rebinding *rebinding = context;
    if (!starts_at(module, rebinding->module_start))
        return 0;
    rebind_imports(module, rebinding, DT_JMPREL, DT_PLTRELSZ, 0);
    /* Most entries of this table name no symbol, and come first. */
    rebind_imports(module, rebinding, DT_RELA, DT_RELASZ, dynamic_value(module, DT_RELACOUNT));
    return 1;
}

void redirect_imports(uintptr_t module_start, const struct redirection *redirections, size_t count)
{
    dl_iterate_phdr(rebind_all_imports, &(struct rebinding){redirections, count, module_start});
}
