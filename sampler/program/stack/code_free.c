#include "sampler/program/stack/code_free.h"

#include "sampler/shared/code_registry.h"

void code_free_watch(struct agent *agent, void (*hook)(void *code))
{
    const struct py_runtime *runtime = &agent->process.interpreter.runtime;
    void (**destructor)(void *) = (void *)(runtime->types[TYPE_CODE] + runtime->at.type_dealloc);
    agent->next_code_destructor = *destructor;
    *destructor = hook;
}

/* The samples in the ring need its tables. This is short beside compiling or loading so much. */
static void await_sampler_if_read_in_place(const struct process *process, uintptr_t address)
{
    struct shared *shared = process->shared;
    if (!code_registry_is_read_in_place(shared, address) || !ring_used(&shared->ring) ||
        !process_is_profiled(process))
        return;
    struct aside aside = local_step_aside();
    control_request(&shared->control, REQUEST_DRAIN);
    local_step_back(aside);
}

void code_free(struct agent *agent, void *code)
{
    const struct process *process = &agent->process;
    int32_t mark = NO_SLOT;
    if (process->active) {
        await_sampler_if_read_in_place(process, (uintptr_t)code);
        mark = code_registry_begin_free(process->shared, (uintptr_t)code);
    }
    agent->next_code_destructor(code);
    code_registry_end_free(process->shared, mark);
}
