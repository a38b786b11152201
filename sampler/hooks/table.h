/* The rows of shared/hook_list.h as prototypes, as exported symbols and as an array. */
#pragma once

#include "sampler/shared/interpreter.h"
#include "sampler/shared/real.h"

/* A hook has the type of the function that it stands in for. Rows can share a hook. */
/* NOLINTBEGIN(readability-redundant-declaration) */
#define DECLARE_HOOK(name, hook, group) __typeof__(name)(hook);
HOOKS(DECLARE_HOOK)
#undef DECLARE_HOOK
/* NOLINTEND(readability-redundant-declaration) */

/* Each file ends by giving this to its rows, since an alias must be in the file of its target. */
#define EXPORT_HOOK(name, hook, group)                                                             \
    _Static_assert((group) < HOOK_INTERPRETER, #name " is not to be exported");                    \
    __typeof__(name)(name) __attribute__((visibility("default"), alias(#hook)));

struct hook {
    const char *name;
    /* Always the agent's own, whichever definition of the name the loader prefers. */
    void *function;
    /* Its pointer in `real`. */
    void **real;
    enum hook_group group;
};

extern const struct hook hook_table[];
extern const size_t hook_count;

/* Context: the thread that starts Python, before it does. Installs HOOK_LOOKED_UP in libc, and
 * HOOK_INTERPRETER in the interpreter. */
void table_install_for_python(const struct interpreter *interpreter);

/* Context: the thread that starts CUDA. Installs HOOK_CUPTI; false if some calls would escape. */
bool table_install_for_cupti(const struct cupti *cupti);

/* Context: that thread, or one that imports an extension. Installs HOOK_TORCH in a library that
 * dlopen gave; false if it lacks one of the functions, or some calls would escape. */
bool table_install_for_torch(void *library);

/* Context: the thread that starts a late run. For an agent that was not preloaded, the first sets
 * `real` as a preloaded one would have it, and the second installs all that it exports. False if
 * some calls would escape. */
void table_resolve_late(void);
bool table_install_late(void);

/* Context: one thread at a time, in any hook. These are the only ones of those to be taken out
 * between runs: they are the busiest, and no block depends on them. */
void table_hook_interpreters_copies(bool are_hooked);
