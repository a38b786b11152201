#include "sampler/program/loaded.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "sampler/program/redirect.h"

struct name_search {
    const char *name;
    size_t skipped;
    const char *found;
};

static int take_if_named(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct name_search *search = context;
    if (strstr(basename(module->dlpi_name), search->name) && !search->skipped--)
        search->found = module->dlpi_name;
    return search->found != NULL;
}

const char *loaded_library(const char *part, size_t index)
{
    struct name_search search = {part, index, NULL};
    dl_iterate_phdr(take_if_named, &search);
    return search.found;
}

static int take_if_definer(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct name_search *search = context;
    if (*module->dlpi_name && redirect_is_defined(module, search->name))
        search->found = module->dlpi_name;
    return search->found != NULL;
}

void *loaded_definition(const char *name)
{
    struct name_search search = {.name = name};
    dl_iterate_phdr(take_if_definer, &search);
    void *library = search.found ? dlopen(search.found, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!library)
        return NULL;
    void *function = dlsym(library, name);
    dlclose(library);
    return function;
}
