#include "sampler/hooks/table.h"

#include "sampler/program/redirect.h"

#define ROW(name, hook, group) {#name, hook, (void **)&real.name, group},
const struct hook hook_table[] = {HOOKS(ROW)};
const size_t hook_count = COUNT_OF(hook_table);

static size_t list_group(enum hook_group group, struct redirection *redirections)
{
    size_t count = 0;
    for (const struct hook *hook = hook_table; hook < hook_table + hook_count; hook++)
        if (hook->group == group)
            redirections[count++] = (struct redirection){hook->name, *hook->real, hook->function};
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
