#include "sampler/thread/modules.h"

#include <link.h>

#include "base/clock.h"
#include "base/hash.h"
#include "os/memory.h"
#include "sampler/thread/sampler.h"

#define MIN_CHECK_PAUSE_NS (10 * NS_PER_MS)
#define PAUSE_PER_LIBRARY_NS (500 * NS_PER_US)

static const char *const runtime_names[] = {
    "/libc.so", "/libc-", "/libm.so", "/libm-", "/libpthread", "/librt.so", "/libdl.so", "[vdso]",
};

struct reading {
    struct sampler *sampler;
    size_t count_before, next_before;
};

static enum module_role role_of(const struct interpreter *interpreter, struct range range,
                                const char *path)
{
    if (range_holds(range, interpreter->eval.start) ||
        range_holds(interpreter->module, range.start))
        return MODULE_INTERPRETER;
    if (range_holds(range, (uintptr_t)modules_refresh))
        return MODULE_AGENT;
    for (size_t i = 0; i < COUNT_OF(runtime_names); i++)
        if (strstr(path, runtime_names[i]))
            return MODULE_RUNTIME;
    bool runtime = range_holds(interpreter->loader, range.start) ||
                   range_holds(interpreter->allocator, range.start);
    return runtime ? MODULE_RUNTIME : MODULE_FOREIGN;
}

static bool was_sent(struct reading *reading, const struct module *module)
{
    const struct module *before = reading->sampler->modules.before;
    while (reading->next_before < reading->count_before &&
           before[reading->next_before].range.start < module->range.start)
        reading->next_before++;
    before += reading->next_before;
    return reading->next_before < reading->count_before && before->sent &&
           before->range.start == module->range.start && before->range.end == module->range.end &&
           before->inode == module->inode;
}

static void take_mapping(void *context, const struct os_mapping *mapping)
{
    struct reading *reading = context;
    struct modules *modules = &reading->sampler->modules;
    const char *path = mapping->path;
    if (!mapping->is_code || modules->count == MAX_MODULES ||
        (*path != '/' && strcmp(path, "[vdso]") != 0))
        return;
    struct module module = {.range = {mapping->start, mapping->end}, .inode = mapping->inode};
    module.role = role_of(reading->sampler->interpreter, module.range, path);
    struct record record = {
        .type = RECORD_MODULE,
        .module = {OWN_PROCESS, module.range.start, module.range.end, mapping->offset, module.inode,
                   module.role, span_of(path)},
    };
    module.sent = was_sent(reading, &module) || link_send(&reading->sampler->link, &record);
    modules->all_sent &= module.sent;
    modules->all[modules->count++] = module;
}

static bool read_mappings(struct sampler *sampler)
{
    struct modules *modules = &sampler->modules;
    bool all_sent = modules->all_sent;
    struct reading reading = {sampler, modules->count, 0};
    memcpy(modules->before, modules->all, modules->count * sizeof *modules->all);
    modules->count = 0;
    modules->all_sent = true;
    if (os_each_mapping(OS_SELF, take_mapping, &reading))
        return true;
    modules->count = reading.count_before;
    modules->all_sent = all_sent;
    return false;
}

void modules_refresh(struct sampler *sampler, int64_t now_ns)
{
    struct modules *modules = &sampler->modules;
    if (now_ns < modules->next_check_ns)
        return;
    struct py_reader *reader = peer_reader_begin(&sampler->peer);
    uintptr_t entry =
        py_word(reader, sampler->interpreter->loader_state, offsetof(struct r_debug, r_map));
    uint64_t loaded = 1;
    int64_t libraries = 0;
    for (; entry && libraries < MAX_MODULES; libraries++) {
        loaded = hash_word(loaded + py_word(reader, entry, offsetof(struct link_map, l_ld)));
        uintptr_t next = py_word(reader, entry, offsetof(struct link_map, l_next));
        modules->last_entry = next ? 0 : entry;
        entry = next;
    }
    bool owed = !modules->all_sent && link_is_keeping_up(&sampler->link);
    if ((loaded != modules->loaded || owed) && read_mappings(sampler))
        modules->loaded = loaded;
    modules->next_check_ns = now_ns + MIN_CHECK_PAUSE_NS + libraries * PAUSE_PER_LIBRARY_NS;
}

void modules_catch_up(struct sampler *sampler, int64_t now_ns)
{
    struct modules *modules = &sampler->modules;
    if (now_ns < modules->next_check_ns && modules->last_entry &&
        py_word(page_reader_begin_sparse(&sampler->peer.cache), modules->last_entry,
                offsetof(struct link_map, l_next)))
        modules->next_check_ns = now_ns;
    modules_refresh(sampler, now_ns);
}

void modules_resend(struct modules *modules)
{
    for (size_t i = 0; i < modules->count; i++)
        modules->all[i].sent = false;
    modules->all_sent = false;
}

const struct module *modules_find(const struct modules *modules, uintptr_t address)
{
    for (size_t low = 0, high = modules->count; low < high;) {
        const struct module *middle = &modules->all[low + (high - low) / 2];
        if (address < middle->range.start)
            high = middle - modules->all;
        else if (address >= middle->range.end)
            low = middle - modules->all + 1;
        else
            return middle;
    }
    return NULL;
}

uint64_t modules_mask(const struct modules *modules, const uintptr_t *words, size_t count)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < count; i++) {
        const struct module *module =
            words[i] > UINT16_MAX ? modules_find(modules, words[i]) : NULL;
        if (module && module->role == MODULE_FOREIGN)
            mask |= UINT64_C(1) << hash_word(module->inode) % 64;
    }
    return mask;
}
