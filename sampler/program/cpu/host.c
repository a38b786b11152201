#include "sampler/program/cpu/host.h"

#include "base/clock.h"
#include "python/frame.h"
#include "sampler/program/core/local.h"
#include "sampler/program/stack/spare_stack.h"
#include "sampler/shared/kernel_read.h"
#include "sampler/shared/shared.h"
#include "sampler/shared/trace.h"

/* It holds a dozen frames from 3.11, and divides a page. */
#define WINDOW_SIZE 2048
/* Walks take one part in so many of the pools' time, and may borrow this much from later ones. */
#define COST_LIMIT 100
#define MAX_DEBT_NS (2 * NS_PER_MS)

/* The host may wake and free anything, so all reads go through the kernel. */
struct host_reader {
    struct py_reader reader;
    const struct process *process;
    pid_t tid;
    /* Where the copy is from, or 0. */
    uintptr_t window;
    uint8_t copy[WINDOW_SIZE];
};

static bool read_host(struct py_reader *reader, uintptr_t address, void *out, size_t size)
{
    struct host_reader *host = (struct host_reader *)reader;
    size_t offset = address % WINDOW_SIZE;
    uintptr_t window = address - offset;
    /* Another thread can install a seccomp filter at any moment. */
    if (!window || host->process->avoid_vm_read)
        return false;
    if (size > WINDOW_SIZE - offset)
        return memory_read_by_kernel(host->tid, address, out, size);
    if (window != host->window) {
        bool done = memory_read_by_kernel(host->tid, window, host->copy, WINDOW_SIZE);
        host->window = done ? window : 0;
        if (!done)
            return false;
    }
    memcpy(out, host->copy + offset, size);
    return true;
}

static void forget_window(struct py_reader *reader)
{
    ((struct host_reader *)reader)->window = 0;
}

/* The call that the thread is in, if pools have been waited for there; otherwise 0. */
static uint64_t known_site(struct shared *shared, struct py_reader *reader,
                           const struct thread *host, uintptr_t state)
{
    struct py_frame leaf;
    if (!thread_runs_state(host, reader, state) ||
        !py_frame_read(reader, py_current_frame(reader, state), &leaf))
        return 0;
    uint64_t key = host_site_key(leaf.code, leaf.instruction);
    return host_site_of(&shared->host_sites, key)->key == key ? key : 0;
}

static int64_t clock_of(pid_t tid)
{
    return clock_read(os_thread_clock(tid, OS_CLOCK_PRECISE));
}

static SLOW_PATH uint32_t push_host(struct process *process, const struct thread *self,
                                    const struct thread *host, struct host_event *fields)
{
    struct host_reader peer = {
        {.runtime = &process->interpreter.runtime, .read = read_host, .refresh = forget_window},
        .process = process,
        .tid = self->tid};
    uintptr_t state = host->waiting_state;
    fields->site = known_site(process->shared, &peer.reader, host, state);
    if (!fields->site)
        return 0;
    struct trace trace;
    if (!trace_walk_thread(&trace, process, &peer.reader, host, state,
                           py_current_frame(&peer.reader, state)))
        return trace.walked;
    size_t size = trace.depth * sizeof *trace.frames;
    struct host_event *event = shared_reserve(process, sizeof *event + size);
    if (!event)
        return trace.walked;
    *event = *fields;
    /* While the host's clock stood still, it changed no frame and freed no code. */
    event->depth = clock_of(fields->tid) == fields->clock_ns ? trace.depth : 0;
    memcpy(event->frames, trace.frames, size);
    ring_commit(event);
    return trace.walked;
}

/* A library may have given its thread a small signal stack. */
static bool is_on_spare_stack(void)
{
    return local.spare &&
           (uintptr_t)__builtin_frame_address(0) - (uintptr_t)local.spare < SIGNAL_STACK_SIZE;
}

static bool can_afford(struct host_sites *sites, int64_t weight_ns)
{
    if (sites->debt_ns > 0)
        sites->debt_ns -= weight_ns / COST_LIMIT;
    return sites->debt_ns < MAX_DEBT_NS;
}

uint32_t host_report(struct process *process, const struct thread *self,
                     const struct cpu_event *sample)
{
    struct shared *shared = process->shared;
    int index = shared->host_sites.thread - 1;
    /* gVisor's clocks are too coarse to show that a thread stood still. */
    if (index < 0 || process->avoid_vm_read || process->kernel.is_gvisor || !is_on_spare_stack() ||
        !can_afford(&shared->host_sites, sample->weight_ns))
        return 0;
    struct thread *host = &shared->threads.all[index];
    struct host_event fields = {.type = EVENT_HOST, .thread = index, .tid = host->tid};
    fields.clock_ns = clock_of(fields.tid);
    /* One that is on a CPU has samples of its own. */
    if (host == self || fields.clock_ns <= host->read_clock_ns ||
        clock_of(fields.tid) != fields.clock_ns)
        return 0;

    uint32_t walked = 0;
    shared->frame_readers++;
    if (!process->interpreter.is_finalizing() && !interpreter_has_others(&process->interpreter))
        walked = push_host(process, self, host, &fields);
    shared->frame_readers--;
    /* Only now, or another thread's sample could get into the ring before the event. */
    host->read_clock_ns = fields.clock_ns;
    if (walked)
        shared->host_sites.debt_ns += clock_read(CLOCK_THREAD_CPUTIME_ID) - sample->clock_ns;
    return walked;
}
