#include "sampler/program/cpu/sample.h"

#include "base/clock.h"
#include "base/number.h"
#include "sampler/program/core/local.h"
#include "sampler/program/cpu/host.h"
#include "sampler/program/cpu/machine.h"
#include "sampler/program/stack/own_state.h"
#include "sampler/shared/shared.h"
#include "sampler/shared/timer.h"
#include "sampler/shared/trace.h"

#define MAX_STACK_COPY ((size_t)16 << 10)
/* When the evaluation function's frame is not known to be near. */
#define BLIND_STACK_COPY ((size_t)4 << 10)
#define PAGE 4096
/* A thread with very deep stacks skips samples rather than spend more than this share on them. */
#define COST_LIMIT 16
#define COSTLY_FRAMES 1000
#define MAX_UNPLACED_SHARE (INT64_C(8) * SYSTEM_SHARE_ALL)

/* When the ticks since the last sample differ, it is the last that belongs to this line. Where page
 * faults cannot be seen, the kernel's ticks that system calls do not explain go to the samples
 * that may be one. */
static int64_t share_of_last_tick(struct thread *thread, enum tick_mode where, int64_t average)
{
    int64_t unplaced = thread->unplaced_system_share + average;
    int64_t share = where == IN_USER_CODE                               ? 0
                    : where == IN_SYSTEM_CALL || where == IN_PAGE_FAULT ? SYSTEM_SHARE_ALL
                    : where == UNCLEAR                                  ? average
                                       : number_within(unplaced, 0, SYSTEM_SHARE_ALL);
    thread->unplaced_system_share =
        (int32_t)number_within(unplaced - share, -MAX_UNPLACED_SHARE, MAX_UNPLACED_SHARE);
    return share;
}

/* The weight is counted on the timer's own grid. The time since the last sample would do for user
 * code, but a long system call delays the signal, and would be given time from the line before. */
static bool weigh(struct thread *thread, struct cpu_event *event, const ucontext_t *context,
                  struct py_reader *reader)
{
    int64_t user = clock_read(os_thread_clock(0, OS_CLOCK_USER_TICKS));
    int64_t ticks = clock_read(os_thread_clock(0, OS_CLOCK_TICKS));
    if (ticks < thread->resume_ns || ticks - thread->grid_ns < thread->period_ns)
        return false;
    event->weight_ns = (ticks - thread->grid_ns) / thread->period_ns * thread->period_ns;
    int64_t all = ticks - thread->ticks_ns, system = ticks - user - thread->system_ticks_ns;
    thread->grid_ns += event->weight_ns;
    thread->ticks_ns = ticks;
    thread->system_ticks_ns = ticks - user;

    enum tick_mode where = system > 0 ? machine_tick_mode(context, reader) : IN_USER_CODE;
    if (system >= all && system > 0)
        event->system_share = SYSTEM_SHARE_ALL;
    else if (system > 0)
        event->system_share = share_of_last_tick(thread, machine_tick_mode(context, reader),
                                                 SYSTEM_SHARE_ALL * system / all);
    event->kernel_work = !event->system_share || where == IN_USER_CODE ? KERNEL_WORK_NONE
                         : where == IN_SYSTEM_CALL                     ? KERNEL_WORK_SYSTEM_CALL
                                                                       : KERNEL_WORK_PAGE_FAULT;
    event->clock_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    return true;
}

/* The C frames up to `entry`, which lies in the innermost evaluation function's frame. */
static struct py_extent c_frames(const struct process *process, const struct cpu_event *event,
                                 uintptr_t entry)
{
    uintptr_t start = event->registers[REGISTER_SP];
    struct range stack = local.thread->stack;
    size_t size = entry > start ? entry - start : BLIND_STACK_COPY;
    if (range_holds(stack, start) && size > stack.end - start)
        size = stack.end - start;
    if (ring_used(&process->shared->ring) > RING_SIZE / 2)
        size = 0;
    return (struct py_extent){start, (size < MAX_STACK_COPY ? size : MAX_STACK_COPY) & ~(size_t)7};
}

static void push(const struct process *process, struct cpu_event *fields, struct py_reader *reader,
                 const struct raw_frame *frames, struct py_extent values, struct py_extent memory)
{
    size_t frames_size = fields->depth * sizeof *frames;
    struct cpu_event *event =
        shared_reserve(process, sizeof *event + frames_size + values.size + memory.size);
    if (!event)
        return;
    *event = *fields;
    uint8_t *out = (uint8_t *)(event + 1);
    if (frames)
        memcpy(out, frames, frames_size);
    out += frames_size;
    if (values.size && reader->read(reader, values.address, out, values.size))
        event->values = values.size / sizeof(uintptr_t);
    out += event->values * sizeof(uintptr_t);
    /* A stack that is not the thread's own, as a fibre's, can end anywhere. */
    for (size_t size = memory.size; size && !event->memory; size -= size < PAGE ? size : PAGE)
        if (reader->read(reader, memory.address, out, size))
            event->memory = size;
    ring_commit(event);
}

/* Apart, since a thread with no Python frames may have a small signal stack of its own. */
static SLOW_PATH void push_traced(struct process *process, struct cpu_event *event,
                                  struct own_state *state)
{
    struct py_reader *reader = &state->own.reader;
    const struct py_offsets *at = &reader->runtime->at;
    struct trace trace;
    bool whole = trace_walk(&trace, process, state->walker, state->frame);
    state->walked = trace.walked;
    state->own.trusting = false;
    if (!whole) {
        process->shared->dropped++;
        return;
    }
    /* The thread's other samples make up for its time. */
    if (trace.walked == 1 && trace.depth && py_lone_frame_is_adrift(reader, state->thread_state))
        return;
    trace_add_regions_of_thread(&trace, process, reader, state->thread_state);
    event->depth = trace.depth;
    event->coroutine = trace.coroutine;
    struct py_extent values = {0}, memory = {0};
    if (!range_holds(process->interpreter.eval, event->registers[REGISTER_PC])) {
        uintptr_t entry = py_word(reader, state->thread_state, at->thread_cframe);
        memory = c_frames(process, event, entry ? entry : trace.entry);
        values = py_frame_values(reader, trace.leaf, trace.leaf_code);
        if (values.size > MAX_SAMPLED_VALUES * sizeof(uintptr_t))
            values.size = MAX_SAMPLED_VALUES * sizeof(uintptr_t);
        event->collecting = state->holds_gil && py_collecting_garbage(reader, state->thread_state);
        if (process->interpreter.has_jit && !process->shared->jit_seen &&
            py_runs_jit_code(reader, state->thread_state, trace.leaf_code))
            process->shared->jit_seen = true;
    }
    push(process, event, reader, trace.frames, values, memory);
}

void cpu_sample_take(struct process *process, struct thread *thread, const ucontext_t *context)
{
    struct cpu_event event = {
        .type = EVENT_CPU,
        .thread = threads_index(&process->shared->threads, thread),
        .time_ns = clock_now(),
        .loop_turns = thread->loop_turns,
        .waits_for_gpu = shared_waits_for_gpu(process->shared, thread),
    };
    machine_registers(context, event.registers);
    struct own_state state;
    own_state_open_in_handler(&state, process, event.registers[REGISTER_PC],
                              event.registers[REGISTER_SP]);
    event.holds_gil = state.holds_gil;
    if (weigh(thread, &event, context, &state.own.reader)) {
        if (state.frame) {
            push_traced(process, &event, &state);
        } else {
            state.walked = host_report(process, thread, &event);
            push(process, &event, &state.own.reader, NULL, (struct py_extent){0},
                 c_frames(process, &event, 0));
        }
        timer_count_sample(process, thread);
    }
    own_state_close(&state);

    if (state.walked > COSTLY_FRAMES) {
        int64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - event.clock_ns;
        thread->resume_ns = thread->ticks_ns + cost * COST_LIMIT;
        if (cost * COST_LIMIT > process->settings.period_ns)
            process->shared->rate_lowered = true;
        /* The walk's own system calls are not the line's. */
        int64_t user = clock_read(os_thread_clock(0, OS_CLOCK_USER_TICKS));
        thread->system_ticks_ns = clock_read(os_thread_clock(0, OS_CLOCK_TICKS)) - user;
    }
    shared_count_overhead(process->shared, event.time_ns, state.walked);
}
