/* Puts functions of the agent in the place of a loaded library's. Exporting them would do that in
 * every process, and would miss callers that use dlsym.
 *
 * Context: the thread that starts Python, CUDA or a late run, or imports an extension. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct redirection {
    const char *name;
    /* A NULL `original` is passed over. */
    void *original, *replacement;
    /* Returns `replacement`; needed where the original is chosen at load time, as an IFUNC. */
    void *resolver;
};

/* Covers references that are bound already and all that are looked up later, but not a pointer that
 * dlsym has given out. False if some could not be changed. */
bool redirect_calls(const struct redirection *redirections, size_t count);

/* The same for many functions of libc's, whose symbols have versions, aliases and resolvers. */
bool redirect_everywhere(const struct redirection *redirections, size_t count);

bool redirect_is_defined(const struct dl_phdr_info *module, const char *name);

/* Covers only later lookups, and only originals that the library at `module_start` defines. */
void redirect_lookups(uintptr_t module_start, const struct redirection *redirections, size_t count);

/* Covers only the calls that the module at `module_start` makes. False if it makes none. */
bool redirect_imports(uintptr_t module_start, const struct redirection *redirections, size_t count);

/* The same in two steps, for a module that stays loaded. The second takes no lock. */
struct dl_phdr_info redirect_find_module(uintptr_t start);
bool redirect_imports_of(const struct dl_phdr_info *module, const struct redirection *redirections,
                         size_t count);

/* The words before a C++ class's first virtual method: an offset, and its type_info. */
#define VIRTUAL_TABLE_HEADER 2

struct virtual_table {
    void **methods;
    uintptr_t module_start, module_end;
};

/* Finds the table of a C++ class with at least `count` virtual methods, given the name in its
 * type_info: a library may export only that. False unless just one table fits. */
bool redirect_find_virtual_table(const char *type_name, size_t count, struct virtual_table *table);

/* Changes one pointer in a loaded module, even where that is read-only. */
bool redirect_slot(void **slot, void *replacement);
