#include "sampler/program/gpu/backward.h"

#include "base/clock.h"
#include "sampler/program/core/local.h"
#include "sampler/shared/gpu_events.h"
#include "sampler/shared/kernel_read.h"

#define PATH_ROOM 512
/* A caller that has just handed over the pass runs for a few microseconds more. */
#define MAX_LOOKS 3

static void enlist(struct gpu_state *gpu, int thread)
{
    for (int i = 0; i < MAX_CALLERS; i++)
        if (gpu->callers[i].thread == thread + 1)
            return;
    struct caller *caller = &gpu->callers[gpu->callers_added++ % MAX_CALLERS];
    caller->seen = 0;
    caller->thread = thread + 1;
}

static bool read_by_kernel(struct py_reader *reader, uintptr_t address, void *out, size_t size)
{
    (void)reader;
    return memory_read_by_kernel(local.thread->tid, address, out, size);
}

/* The call into the engine has moved between these files. */
static bool calls_engine(struct py_reader *reader, uintptr_t address)
{
    struct py_frame frame;
    struct py_code code;
    char path[PATH_ROOM];
    if (!py_frame_read(reader, address, &frame) || !py_code_read(reader, frame.code, &code))
        return false;
    path[py_text(reader, code.file, (uint8_t *)path, sizeof path - 1)] = '\0';
    return strstr(path, "/torch/autograd/graph.py") || strstr(path, "/torch/autograd/__init__.py");
}

/* A thread's frames cannot change while its CPU clock stands still, so one walk serves a pass. */
static bool is_in_backward(const struct process *process, int index, struct trace *trace)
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
            launch_event_push(
                process, &(struct launch_event){.type = EVENT_GPU_CALLER, .caller = index}, trace);
            caller->seen = 2 * before + 1;
            return true;
        }
    }
    return false;
}

int backward_find_caller(const struct process *process, struct trace *scratch)
{
    const struct thread *thread = local.thread;
    if (!thread || process->avoid_vm_read || process->interpreter.is_finalizing())
        return NO_CALLER;
    if (thread->is_first || range_holds(process->interpreter.module, (uintptr_t)thread->routine)) {
        enlist(&process->shared->gpu, threads_index(&process->shared->threads, thread));
        return NO_CALLER;
    }
    int found = NO_CALLER;
    for (int index = 0; index < MAX_CALLERS; index++) {
        if (!is_in_backward(process, index, scratch))
            continue;
        if (found != NO_CALLER)
            return NO_CALLER;
        found = index;
    }
    return found;
}
