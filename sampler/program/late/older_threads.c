#include "sampler/program/late/older_threads.h"

#include <sys/auxv.h>

#include "base/clock.h"
#include "os/memory.h"
#include "os/thread.h"
#include "sampler/program/stack/own_reader.h"
#include "sampler/program/stack/spare_stack.h"
#include "sampler/program/thread_life.h"
#include "sampler/shared/real.h"
#include "sampler/shared/timer.h"

/* glibc's struct pthread has the thread's id well within this. */
#define HANDLE_SEARCHED 1024

static pid_t own_tid(void)
{
    return (pid_t)real.syscall(SYS_gettid);
}

static struct thread *find(struct threads *threads, pid_t tid)
{
    for (int index = 0; index < threads->used; index++)
        if (threads->phases[index] == PHASE_LIVE && threads->all[index].tid == tid)
            return &threads->all[index];
    return NULL;
}

static void take_most_filters(void *most, int tid)
{
    int filters = os_thread_filters(OS_SELF, tid);
    *(int *)most = filters > *(int *)most ? filters : *(int *)most;
}

bool older_threads_share_filters(void)
{
    int own = os_thread_filters(OS_THIS_THREAD, 0), most = own;
    os_each_thread(OS_SELF, 0, take_most_filters, &most);
    return most == own;
}

static void start_account(struct thread *thread)
{
    thread->is_older = true;
    thread->samples = 0;
    thread->start_ns = clock_now();
    thread->start_clock_ns = clock_read(os_thread_clock(thread->tid, OS_CLOCK_PRECISE));
}

/* No sampler has been there to free the slots of an earlier run. */
static void review_slots(struct threads *threads)
{
    for (int index = 0; index < threads->used; index++) {
        struct thread *thread = &threads->all[index];
        enum thread_phase phase = threads->phases[index];
        if (phase == PHASE_LIVE &&
            (!thread->adopted || (thread->is_bound && timer_has_its_thread(thread)))) {
            start_account(thread);
        } else if (phase == PHASE_LIVE || phase == PHASE_ENDED) {
            threads->alive -= thread->adopted && thread->is_older;
            timer_remove(thread);
            threads->phases[index] = PHASE_FREE;
        }
    }
}

static void enter_caller(struct agent *agent)
{
    struct threads *threads = &agent->process.shared->threads;
    struct thread *thread = threads_claim(threads);
    if (!thread)
        return;
    thread->is_first = own_tid() == agent->process.pid;
    thread->runs_python = true;
    threads_expect(threads);
    /* Its stack is found with the others'. */
    thread_life_enter(agent, thread, 0);
    start_account(thread);
}

struct enlisting {
    struct process *process;
    bool may_get_timers;
};

/* NULL if it has ended, or there is no room. */
static struct thread *enlist(const struct enlisting *enlisting, pid_t tid)
{
    struct threads *threads = &enlisting->process->shared->threads;
    struct thread *thread = find(threads, tid);
    if (thread || clock_read(os_thread_clock(tid, OS_CLOCK_PRECISE)) < 0 ||
        !(thread = threads_claim(threads)))
        return thread;
    thread->tid = tid;
    thread->is_first = tid == enlisting->process->pid;
    thread->adopted = true;
    thread->blocks_signal = true;
    thread->may_get_timer = enlisting->may_get_timers;
    start_account(thread);
    threads_expect(threads);
    threads->phases[threads_index(threads, thread)] = PHASE_LIVE;
    return thread;
}

static void enlist_listed(void *context, int tid)
{
    const struct enlisting *enlisting = context;
    /* A first thread that has left stays listed until the process ends. */
    if (tid != enlisting->process->pid || os_thread_state(OS_SELF, tid) != OS_ENDED)
        enlist(enlisting, tid);
}

static int32_t find_handle_tid(struct py_reader *reader)
{
    pid_t tid = own_tid();
    for (int32_t at = 0; at < HANDLE_SEARCHED; at += sizeof tid)
        if (py_int(reader, pthread_self(), at) == tid)
            return at;
    return PY_ABSENT;
}

static void enlist_pythons(struct agent *agent, const struct enlisting *enlisting)
{
    struct own_reader own;
    own_reader_begin(&own, &agent->process, 0);
    own.wary_reads = UINT_MAX;
    struct py_reader *reader = &own.reader;
    agent->handle_tid = find_handle_tid(reader);
    struct py_thread_cursor cursor = {0};
    for (uintptr_t state; (state = py_next_thread(reader, &cursor));) {
        uintptr_t handle = py_word(reader, state, reader->runtime->at.thread_handle);
        pid_t tid = py_int(reader, handle, agent->handle_tid);
        struct thread *thread = tid > 0 ? enlist(enlisting, tid) : NULL;
        if (thread && thread->adopted && !thread->is_bound) {
            thread->handle = handle;
            thread->thread_state = state;
            thread->runs_python = true;
        }
    }
}

/* A thread's descriptor lies at the top of its stack, but for the first thread's. */
static void find_stacks(void *context, const struct os_mapping *mapping)
{
    struct threads *threads = context;
    struct range range = {mapping->start, mapping->end};
    for (int index = 0; !mapping->inode && index < threads->used; index++) {
        struct thread *thread = &threads->all[index];
        if (threads->phases[index] == PHASE_LIVE && !thread->stack.end && !thread->is_first &&
            range_holds(range, thread->handle))
            thread->stack = (struct range){range.start, thread->handle};
    }
}

void older_threads_enlist(struct agent *agent)
{
    struct threads *threads = &agent->process.shared->threads;
    review_slots(threads);
    if (!local.thread)
        enter_caller(agent);
    /* A program that blocks the signal may have a thread that waits for it. */
    struct enlisting enlisting = {&agent->process, local.thread && !local.thread->blocks_signal};
    enlist_pythons(agent, &enlisting);
    os_each_thread(OS_SELF, 0, enlist_listed, &enlisting);
    struct thread *first = find(threads, agent->process.pid);
    if (first && !first->stack.end)
        first->stack = thread_life_initial_stack();
    if (threads->used > 1)
        os_each_mapping(OS_SELF, find_stacks, threads);
}

/* A thread that came from a bare clone has its parent's thread-local data. */
static bool has_own_data(struct agent *agent, pid_t tid)
{
    return !local.thread && agent->handle_tid != PY_ABSENT &&
           *(const pid_t *)(pthread_self() + agent->handle_tid) == tid;
}

void older_threads_bind(struct agent *agent, int index, ucontext_t *context)
{
    struct threads *threads = &agent->process.shared->threads;
    if (index < 0 || index >= threads->used)
        return;
    struct thread *thread = &threads->all[index];
    if (!thread->adopted || !thread->armed || thread->tid != own_tid())
        return;
    if (!has_own_data(agent, thread->tid)) {
        thread->may_get_timer = false;
        timer_set_blocked(&agent->process, thread, true);
        return;
    }
    thread->handle = pthread_self();
    thread->main_greenlet = local.main_greenlet;
    thread->is_bound = true;
    local.thread = thread;
    spare_stack_enter_in_handler(&threads->spares[index], context);
}

void older_threads_see_blocking(struct agent *agent)
{
    struct thread *thread = find(&agent->process.shared->threads, own_tid());
    if (!thread)
        return;
    thread->is_blocking = true;
    timer_set_blocked(&agent->process, thread, true);
}
