#include "sampler/program/gpu/callers.h"

#include "base/clock.h"
#include "sampler/program/core/local.h"
#include "sampler/shared/gpu_events.h"
#include "sampler/shared/kernel_read.h"

#define PATH_ROOM 512
/* A caller that has just handed over the pass runs for a few microseconds more. */
#define MAX_LOOKS 3

bool callers_enlist(const struct process *process)
{
    const struct thread *thread = local.thread;
    if (!thread ||
        !(thread->is_first || range_holds(process->interpreter.module, (uintptr_t)thread->routine)))
        return false;
    struct gpu_state *gpu = &process->shared->gpu;
    int index = threads_index(&process->shared->threads, thread);
    for (int i = 0; i < MAX_CALLERS; i++)
        if (gpu->callers[i].thread == index + 1)
            return true;
    struct caller *caller = &gpu->callers[gpu->callers_added++ % MAX_CALLERS];
    caller->seen = 0;
    caller->thread = index + 1;
    return true;
}

static bool read_by_kernel(struct py_reader *reader, uintptr_t address, void *out, size_t size)
{
    (void)reader;
    return memory_read_by_kernel(local.thread->tid, address, out, size);
}

/* Not JAX's block_until_ready, which only waits for what other lines have dispatched. */
static bool calls_engine(struct py_reader *reader, uintptr_t address)
{
    static const char *const files[] = {"/torch/autograd/graph.py", "/torch/autograd/__init__.py",
                                        "/jax/_src/compiler.py", "/jax/_src/dispatch.py",
                                        "/jax/_src/interpreters/pxla.py"};
    struct py_frame frame;
    struct py_code code;
    char path[PATH_ROOM];
    if (!py_frame_read(reader, address, &frame) || !py_code_read(reader, frame.code, &code))
        return false;
    path[py_text(reader, code.file, (uint8_t *)path, sizeof path - 1)] = '\0';
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (strstr(path, files[i]))
            return true;
    return false;
}

/* A thread's frames cannot change while its CPU clock stands still, so one walk serves a pass. */
static bool waits_for_engine(const struct process *process, int index, struct trace *trace)
{
    struct caller *caller = &process->shared->gpu.callers[index];
    int slot = caller->thread - 1;
    if (slot < 0 || process->shared->threads.phases[slot] != PHASE_LIVE)
        return false;
    const struct thread *thread = &process->shared->threads.all[slot];
    clockid_t clock = os_thread_clock(thread->tid, OS_CLOCK_PRECISE);
    struct py_reader reader = {.runtime = &process->interpreter.runtime, .read = read_by_kernel};
    for (int look = 0; look < MAX_LOOKS; look++) {
        int64_t before = clock_read(clock), seen = caller->seen;
        if (before < 0 || before == seen / 2)
            return before >= 0 && seen % 2;
        uintptr_t frame = py_current_frame(&reader, thread->thread_state);
        if (!calls_engine(&reader, frame)) {
            caller->seen = 2 * before;
            return false;
        }
        if (trace_walk(trace, process, &reader, frame) && clock_read(clock) == before) {
            trace_add_regions_of_thread(trace, process, &reader, thread->thread_state);
            gpu_call_event_push(process,
                                &(struct gpu_call_event){.type = EVENT_GPU_CALLER, .caller = index},
                                trace);
            caller->seen = 2 * before + 1;
            return true;
        }
    }
    return false;
}

int callers_find(const struct process *process, struct trace *scratch)
{
    if (!local.thread || callers_enlist(process) || process->avoid_vm_read ||
        process->interpreter.is_finalizing())
        return NO_CALLER;
    int found = NO_CALLER;
    for (int index = 0; index < MAX_CALLERS; index++) {
        if (!waits_for_engine(process, index, scratch))
            continue;
        if (found != NO_CALLER)
            return NO_CALLER;
        found = index;
    }
    return found;
}
