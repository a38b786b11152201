#include "sampler/program/discovery.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "sampler/program/stack/own_reader.h"
#include "sampler/shared/real.h"

struct module_search {
    uintptr_t address;
    struct range range;
    const char *name;
};

static int match_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct module_search *search = context;
    struct range range = {UINTPTR_MAX, 0};
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD)
            continue;
        if (range.start == UINTPTR_MAX)
            range.start = module->dlpi_addr + segment->p_vaddr;
        range.end = module->dlpi_addr + segment->p_vaddr + segment->p_memsz;
    }
    if (!range.end || !range_holds(range, search->address))
        return 0;
    search->range = range;
    search->name = module->dlpi_name;
    return 1;
}

static struct module_search module_at(uintptr_t address)
{
    struct module_search search = {.address = address};
    dl_iterate_phdr(match_module, &search);
    return search;
}

/* An executable that names a library's variable has the only live copy of it. It can do so only
 * with the Python that the whole process sees. */
static void *find(void *handle, const char *name)
{
    void *own = dlsym(handle, name), *first = dlsym(RTLD_DEFAULT, name);
    bool is_copy = first && first != own &&
                   dlsym(RTLD_DEFAULT, "Py_GetVersion") == dlsym(handle, "Py_GetVersion");
    return is_copy ? first : own;
}

static uintptr_t lookup(void *handle, const char *name)
{
    return (uintptr_t)find(handle, name);
}

static struct range symbol_range(void *address)
{
    const ElfW(Sym) *symbol = NULL;
    Dl_info info;
    if (!address || !dladdr1(address, &info, (void **)&symbol, RTLD_DL_SYMENT) || !symbol)
        return (struct range){0};
    return (struct range){(uintptr_t)address, (uintptr_t)address + symbol->st_size};
}

static bool bind_functions(struct interpreter *interpreter, void *handle)
{
    int minor = interpreter->runtime.layout->minor;
    interpreter->own_thread = dlsym(handle, "PyGILState_GetThisThreadState");
    interpreter->is_finalizing = dlsym(handle, minor < 13 ? "_Py_IsFinalizing" : "Py_IsFinalizing");
    interpreter->get_allocator = dlsym(handle, "PyMem_GetAllocator");
    interpreter->set_allocator = dlsym(handle, "PyMem_SetAllocator");
    if (minor < 12)
        interpreter->gil_holder = dlsym(handle, "_PyThreadState_UncheckedGet");
    interpreter->eval = symbol_range(dlsym(handle, "_PyEval_EvalFrameDefault"));
    interpreter->state = symbol_range(find(handle, "_PyRuntime"));
    return interpreter->own_thread && interpreter->is_finalizing && interpreter->get_allocator &&
           interpreter->set_allocator && (minor >= 12 || interpreter->gil_holder) &&
           interpreter->eval.start;
}

static int read_number(const char **text)
{
    int number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (**text - '0');
    *text += **text == '.';
    return number;
}

static enum interpreter_verdict inspect(struct process *process, void *handle, const char *version)
{
    struct interpreter *interpreter = &process->interpreter;
    bool free_threaded = dlsym(handle, "_Py_MergeZeroLocalRefcount");
    snprintf(interpreter->version, sizeof interpreter->version, "%.*s%s",
             (int)strcspn(version, " "), version, free_threaded ? "t" : "");
    int major = read_number(&version);
    const struct py_layout *layout = py_layout_find(major, read_number(&version), free_threaded);
    if (!layout) {
        snprintf(process->refusal, sizeof process->refusal,
                 "Python %s is not supported, so it runs unprofiled; use %s", interpreter->version,
                 PY_SUPPORTED_VERSIONS);
        return INTERPRETER_REFUSED;
    }
    struct own_reader own;
    own_reader_begin(&own, process, 0);
    const char *fault = py_runtime_open(&interpreter->runtime, &own.reader, layout, lookup, handle);
    if (!fault && !bind_functions(interpreter, handle))
        fault = "it does not export the usual C API";
    if (fault) {
        snprintf(process->refusal, sizeof process->refusal,
                 "Python %s failed the self-check (%s), so it runs unprofiled; use a release build",
                 interpreter->version, fault);
        return INTERPRETER_REFUSED;
    }
    interpreter->has_jit = dlsym(handle, "_Py_GetExecutor");
    interpreter->loader_state = lookup(RTLD_DEFAULT, "_r_debug");
    interpreter->libc = module_at((uintptr_t)real.fopen).range;
    interpreter->loader = module_at(getauxval(AT_BASE)).range;
    interpreter->allocator = module_at((uintptr_t)real.malloc).range;
    interpreter->agent = module_at((uintptr_t)module_at).range;
    return INTERPRETER_READY;
}

enum interpreter_verdict discovery_find_interpreter(struct process *process, void *address)
{
    struct interpreter *interpreter = &process->interpreter;
    struct module_search module = module_at((uintptr_t)address);
    if (!module.name)
        return INTERPRETER_ABSENT;
    /* By handle, since an embedding program may have loaded it with RTLD_LOCAL. */
    void *handle = dlopen(*module.name ? module.name : NULL, RTLD_LAZY | RTLD_NOLOAD);
    const char *(*get_version)(void) = handle ? dlsym(handle, "Py_GetVersion") : NULL;
    enum interpreter_verdict verdict = INTERPRETER_ABSENT;
    if (get_version && range_holds(module.range, (uintptr_t)get_version)) {
        interpreter->module = module.range;
        interpreter->is_library = *module.name;
        verdict = inspect(process, handle, get_version());
    }
    /* An interpreter in use stays open, so that it cannot be unloaded under the agent. */
    if (handle && verdict != INTERPRETER_READY)
        dlclose(handle);
    dlerror();
    return verdict;
}
