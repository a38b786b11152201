#include "sampler/hooks/table.h"

#include "sampler/hooks/global.h"
#include "sampler/program/loaded.h"
#include "sampler/program/redirect.h"
#include "sampler/shared/glibc_only.h"

#define ROW(name, hook, group) {#name, hook, (void **)&real.name, group},
const struct hook hook_table[] = {HOOKS(ROW)};
const size_t hook_count = COUNT_OF(hook_table);

static size_t list_group(enum hook_group group, struct redirection *redirections)
{
    size_t count = 0;
    for (const struct hook *hook = hook_table; hook < hook_table + hook_count; hook++)
        if (hook->group == group)
            redirections[count++] =
                (struct redirection){hook->name, *hook->real, hook->function, NULL};
    return count;
}

static void resolve_for_interpreter(struct range module)
{
    for (const struct hook *hook = hook_table; hook < hook_table + hook_count; hook++) {
        if (hook->group != HOOK_INTERPRETER)
            continue;
        void *function = dlsym(RTLD_DEFAULT, hook->name);
        /* An address inside the interpreter would be its own stub, which leads back to the hook. */
        *hook->real = range_holds(module, (uintptr_t)function) ? NULL : function;
    }
    dlerror();
}

void table_install_for_python(const struct interpreter *interpreter)
{
    struct redirection redirections[COUNT_OF(hook_table)];
    size_t count = list_group(HOOK_LOOKED_UP, redirections);
    redirect_lookups(interpreter->libc.start, redirections, count);
    resolve_for_interpreter(interpreter->module);
    count = list_group(HOOK_INTERPRETER, redirections);
    redirect_imports(interpreter->module.start, redirections, count);
}

bool table_install_for_cupti(const struct cupti *cupti)
{
#define RESOLVE(name, hook, group) real.name = cupti->name;
    CUPTI_HOOKS(RESOLVE)
#undef RESOLVE
    struct redirection redirections[COUNT_OF(hook_table)];
    return redirect_calls(redirections, list_group(HOOK_CUPTI, redirections));
}

bool table_install_for_torch(void *library)
{
    for (const struct hook *hook = hook_table; hook < hook_table + hook_count; hook++)
        if (hook->group == HOOK_TORCH && !(*hook->real = dlsym(library, hook->name)))
            return false;
    struct redirection redirections[COUNT_OF(hook_table)];
    return redirect_calls(redirections, list_group(HOOK_TORCH, redirections));
}

#define RESOLVER(hook)                                                                             \
    static void *resolve_##hook(void)                                                              \
    {                                                                                              \
        return hook;                                                                               \
    }
RESOLVER(hook_memmove)
RESOLVER(hook_memcpy)
RESOLVER(hook_memmove_chk)

static void *resolver_of(void *hook)
{
    return hook == hook_memmove       ? resolve_hook_memmove
           : hook == hook_memcpy      ? resolve_hook_memcpy
           : hook == hook_memmove_chk ? resolve_hook_memmove_chk
                                      : NULL;
}

/* Kept, since a search finds the hooks once any are in. */
static struct redirection late[COUNT_OF(hook_table)];
static size_t late_count;
static struct dl_phdr_info interpreter_module;

static bool is_same_library(void *function, void *other)
{
    Dl_info first, second;
    return dladdr(function, &first) && dladdr(other, &second) &&
           first.dli_fbase == second.dli_fbase;
}

void table_resolve_late(void)
{
    if (late_count || is_same_library(loaded_definition("setfsgid"), late))
        return;
    for (const struct hook *hook = hook_table; hook < hook_table + hook_count; hook++) {
        bool is_standalone = hook->group == HOOK_STANDALONE;
        void *original = hook->group >= HOOK_INTERPRETER ? NULL : loaded_definition(hook->name);
        /* One that calls on under another name would pass over any other library's. */
        if (!original || is_same_library(original, late) ||
            (is_standalone && !is_same_library(original, gnu_get_libc_version)))
            continue;
        if (!is_standalone)
            *hook->real = original;
        late[late_count++] =
            (struct redirection){hook->name, original, hook->function, resolver_of(hook->function)};
    }
}

bool table_install_late(void)
{
    agent.is_patched_in = late_count;
    interpreter_module = redirect_find_module(agent.process.interpreter.module.start);
    bool is_whole = !late_count || redirect_everywhere(late, late_count);
    /* They go in with the wrappers of Python's allocator, whose end takes them out. */
    table_hook_interpreters_copies(false);
    return is_whole;
}

void table_hook_interpreters_copies(bool are_hooked)
{
    for (size_t i = 0; i < late_count; i++) {
        struct redirection copy = late[i];
        copy.replacement = are_hooked ? copy.replacement : copy.original;
        if (copy.resolver)
            redirect_imports_of(&interpreter_module, &copy, 1);
    }
}
