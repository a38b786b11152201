/* A slot for each of the program's threads, filled by the thread and freed by the sampler.
 *
 * Context: anywhere. Never allocates or blocks; a thread that finds no slot runs unprofiled. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "os/clock.h"
#include "python/subinterpreters.h"
#include "sampler/shared/interpreter.h"
#include "wire/record.h"

#define MAX_THREADS 8192
#define OTHER_STATES 4
#define NO_THREAD (-1)

enum thread_phase {
    PHASE_FREE,
    PHASE_STARTING,
    PHASE_LIVE,
    PHASE_ENDED,
};

struct thread {
    /* Fixed once the thread is live. */
    void *(*routine)(void *);
    void *argument;
    size_t stack_size;
    struct range stack;
    pthread_t handle;
    pid_t tid;
    bool is_first, adopted;
    int64_t start_ns, start_clock_ns;

    /* See program/late/older_threads.h. One that is adopted has a handle only if it had run Python
     * by then, or once it is bound. */
    bool is_older, runs_python;
    atomic_bool may_get_timer, is_bound, is_blocking;

    /* As the thread last found it; it may have been freed since. */
    _Atomic uintptr_t thread_state;
    /* Those of other interpreters that it has run in, latest first. */
    uintptr_t other_states[OTHER_STATES];
    atomic_uint loop_turns;
    /* 0 until it uses greenlets. */
    _Atomic uintptr_t main_greenlet;
    /* See hooks/waits.c. */
    _Atomic enum thread_state noted_wait;
    /* When it entered the driver to wait for a device, or 0. */
    _Atomic int64_t gpu_wait_ns;

    /* For its pools, once it has been a host: its state then, and its clock when its frames were
     * last read. See program/cpu/host.h. */
    _Atomic uintptr_t waiting_state;
    _Atomic int64_t read_clock_ns;

    /* The timer's id plus one. */
    atomic_int timer;
    atomic_bool armed, blocks_signal;

    /* The signal handler's own. */
    int64_t period_ns, grid_ns, resume_ns, ticks_ns, system_ticks_ns;
    uint32_t samples;
    int32_t unplaced_system_share;

    /* Fixed once it has ended. Its events all lie before this position in the ring. */
    int64_t end_ns, end_clock_ns;
    uint64_t end_position;
};

struct threads {
    _Atomic uint8_t phases[MAX_THREADS];
    /* No slot from this one on has ever been used. */
    atomic_int used;
    /* Threads that were seen to start, or are older, and have not left. */
    atomic_int alive;
    atomic_bool overflowed;
    struct thread all[MAX_THREADS];
    /* Kept from one thread to the next. */
    struct spare_stack *spares[MAX_THREADS];
};

static inline struct py_thread_identity thread_identity(const struct thread *thread)
{
    struct range stack = thread->stack;
    return (struct py_thread_identity){thread->handle, {stack.start, stack.end - stack.start}};
}

/* Whether that state, which may have been freed, is the thread's and has frames. */
bool thread_runs_state(const struct thread *thread, struct py_reader *reader, uintptr_t state);

struct thread *threads_claim(struct threads *threads);
int threads_index(const struct threads *threads, const struct thread *thread);

/* The index of the thread that the agent started on, or NO_THREAD once that has ended. */
int threads_first(const struct threads *threads);

/* Around pthread_create: the thread is about to start, or it failed to. */
void threads_expect(struct threads *threads);
void threads_cancel(struct threads *threads, struct thread *thread);
