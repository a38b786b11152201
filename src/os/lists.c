#include "os/lists.h"

#include <stdlib.h>

#include "os/memory.h"

#define WORDS_MAX_SIZE ((size_t)1 << 20)

static void add_pid(void *pids, int pid)
{
    ARRAY_PUSH(*(struct pids *)pids, pid);
}

void os_list_processes(struct pids *pids)
{
    pids->count = 0;
    os_each_process(add_pid, pids);
}

void os_list_threads(pid_t pid, size_t skipped, struct pids *tids)
{
    tids->count = 0;
    os_each_thread(pid, skipped, add_pid, tids);
}

void os_list_words(pid_t pid, struct buffer *words)
{
    char *text = alloc_resize(NULL, WORDS_MAX_SIZE, 1);
    size_t size = os_command(pid, 0, text, WORDS_MAX_SIZE);
    /* A process that has set its title leaves padding. */
    while (size && !text[size - 1])
        size--;
    buffer_append(words, (struct span){(uint8_t *)text, size ? size + 1 : 0});
    free(text);
}

struct module_search {
    struct os_modules *found;
    /* The last mapping of the start of a file; it is a module once code of it follows. */
    struct os_module latest;
};

static void take_mapping(void *context, const struct os_mapping *mapping)
{
    struct module_search *search = context;
    struct os_module *latest = &search->latest;
    if (mapping->path[0] != '/')
        return;
    if (mapping->offset == 0) {
        free(latest->path);
        *latest = (struct os_module){mapping->start, alloc_text(span_of(mapping->path))};
    }
    if (mapping->is_code && latest->path && strcmp(mapping->path, latest->path) == 0) {
        ARRAY_PUSH(*search->found, *latest);
        latest->path = NULL;
    }
}

bool os_list_modules(pid_t pid, struct os_modules *modules)
{
    struct module_search search = {.found = modules};
    *modules = (struct os_modules){0};
    if (!os_each_mapping(pid, take_mapping, &search))
        return false;
    free(search.latest.path);
    char executable[PATH_MAX];
    os_place_name(pid, OS_EXECUTABLE, executable);
    for (size_t i = 1; i < modules->count; i++) {
        struct os_module module = modules->items[i];
        if (strcmp(module.path, executable) == 0) {
            modules->items[i] = modules->items[0];
            modules->items[0] = module;
        }
    }
    return true;
}

void os_modules_free(struct os_modules *modules)
{
    for (size_t i = 0; i < modules->count; i++)
        free(modules->items[i].path);
    free(modules->items);
}
