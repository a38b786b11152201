#include "dump/native.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/json_text.h"
#include "dump/codes.h"
#include "os/memory.h"
#include "profile/model/model.h"
#include "symbols/native_stack.h"

#define STACK_COPY_SIZE (32 << 10)
#define MAX_SAMPLE_AGE_NS NS_PER_S

struct mapping_visit {
    struct module_map *modules;
    uintptr_t eval;
};

static void add_frame(json_t *list, const char *file, const char *function)
{
    json_array_append_new(list, json_pack("{so si so sb}", "file", json_from_text(file), "line", 0,
                                          "function", json_from_text(function), "native", true));
}

/* The standard library's extension modules count with the interpreter: a wait in `_socket` is
 * told better by its Python line. */
static enum module_role role_of(const struct os_mapping *mapping, uintptr_t eval)
{
    if ((mapping->start <= eval && eval < mapping->end) || strstr(mapping->path, "/lib-dynload/"))
        return MODULE_INTERPRETER;
    if (strstr(mapping->path, "/libpytop"))
        return MODULE_AGENT;
    bool is_libc = strstr(mapping->path, "/libc.so") || strstr(mapping->path, "/libc-") ||
                   strstr(mapping->path, "/libpthread");
    return is_libc ? MODULE_RUNTIME : MODULE_FOREIGN;
}

static void see_mapping(void *context, const struct os_mapping *mapping)
{
    const struct mapping_visit *visit = context;
    if (mapping->is_code && mapping->path[0] == '/')
        module_map_add(visit->modules,
                       &(struct record_module){0, mapping->start, mapping->end, mapping->offset,
                                               mapping->inode, role_of(mapping, visit->eval),
                                               span_of(mapping->path)});
}

/* The kernel gives only the stack pointer and the program counter, so the stack ends at the first
 * function that needs a frame pointer which no callee has saved. */
static void unwind_waiting(struct native_reader *native, struct inspection *inspection,
                           const struct dump_thread *thread, json_t *list)
{
    struct py_extent eval = inspection->remote.eval;
    if (!native->unwinder) {
        struct images *images = inspection->request->images;
        native->unwinder = unwinder_new(images);
        native->modules = (struct module_map){.images = images, .root = inspection->root};
        os_each_mapping(inspection->tid, see_mapping,
                        &(struct mapping_visit){&native->modules, eval.address});
    }
    uint64_t registers[REGISTER_COUNT] = {[REGISTER_PC] = thread->call.program_counter,
                                          [REGISTER_SP] = thread->call.wait.stack_pointer};
    uint8_t *copy = alloc_resize(NULL, STACK_COPY_SIZE, 1);
    ssize_t size =
        pread(inspection->remote.memory, copy, STACK_COPY_SIZE, (off_t)registers[REGISTER_SP]);
    struct native_stack stack;
    native_stack_unwind(&stack, native->unwinder, &native->modules,
                        &(struct record_native_sample){
                            .eval_start = eval.address,
                            .eval_end = eval.address + eval.size,
                            .registers = {(const uint8_t *)registers, sizeof registers},
                            .memory = {copy, (size_t)number_max(size, 0)},
                        });
    free(copy);
    struct native_frame frames[NATIVE_STACK_MAX_DEPTH];
    for (size_t i = stack.foreign || thread->is_stuck_in_c ? native_stack_name(&stack, frames) : 0;
         i-- > 0;)
        add_frame(list, frames[i].file, frames[i].function);
}

/* A running thread's registers cannot be read without stopping it. Its latest sample serves, if
 * that was on the same line. */
static void add_sampled(const struct profile *profile, const struct dump_thread *thread,
                        const struct thread *watched, json_t *list)
{
    if (!watched || profile->now_ns - watched->sampled_ns > MAX_SAMPLE_AGE_NS)
        return;
    uint32_t caller = watched->sampled_stack;
    while (caller && model_frame(profile, caller)->key.kind != FRAME_PYTHON)
        caller = model_stack(profile, caller)->parent;
    const struct dump_frame *leaf = thread->stack.count ? thread->stack.items : NULL;
    const struct frame_key *line = &model_frame(profile, caller)->key;
    if (leaf && ((int64_t)line->number != codes_line(leaf->code, leaf->instruction).line ||
                 strcmp(code_text(&profile->code, line->function_name), leaf->code->function) != 0))
        return;
    for (uint32_t stack = watched->sampled_stack;
         stack && model_frame(profile, stack)->key.kind == FRAME_NATIVE;
         stack = model_stack(profile, stack)->parent) {
        const struct frame_key *key = &model_frame(profile, stack)->key;
        add_frame(list, code_text(&profile->code, key->file_name),
                  code_text(&profile->code, key->function_name));
    }
}

void native_add_frames(struct native_reader *native, struct inspection *inspection,
                       const struct dump_thread *thread, const struct thread *watched, json_t *list)
{
    if (thread->state == THREAD_RUNNING || thread->state == THREAD_RUNNABLE)
        add_sampled(inspection->request->profile, thread, watched, list);
    else if (thread->call.program_counter && !thread->link.kind && thread->state != THREAD_WAIT_GIL)
        unwind_waiting(native, inspection, thread, list);
}

void native_close(struct native_reader *native)
{
    if (!native->unwinder)
        return;
    module_map_free(&native->modules);
    unwinder_free(native->unwinder);
}
