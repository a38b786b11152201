#include "sampler/thread/sweep.h"

#include "base/clock.h"
#include "base/number.h"
#include "sampler/thread/adoption.h"
#include "sampler/thread/charge.h"
#include "sampler/thread/drain.h"
#include "sampler/thread/hosts.h"
#include "sampler/thread/idle.h"
#include "sampler/thread/sampler.h"
#include "sampler/thread/snapshot.h"
#include "sampler/thread/thread_wait.h"

/* Rough costs, by which sweeps are spaced to take a hundredth of a core at most. */
#define CLOCK_COST_NS 1500
#define FILE_COST_NS 6000
#define FRAME_COST_NS 200
#define COST_LIMIT 100
/* Under gVisor they vary too much to guess, so sweeps are timed, and may take more. */
#define GVISOR_COST_LIMIT 25
#define MAX_INTERVAL_NS NS_PER_S

#define MAX_SLEEP_NS (200 * NS_PER_MS)

#define MIN_RUN_DELAY_NS (500 * NS_PER_US)
/* Of CPU time beyond the period. A shorter system call is left to the timer, which has its C stack.
 */
#define OVERDUE_NS (100 * NS_PER_MS)
#define HOST_SCAN_WORDS 96
/* So many can all be checked at every sweep. */
#define FEW_THREADS 128

struct check {
    struct sampler *sampler;
    int index;
    struct thread *thread;
    struct watch *watch;
    int64_t now_ns, clock_ns;
    /* Since the last check, and the part of that on the CPU. */
    int64_t wall_ns, used_ns;
    int64_t cost_ns;
    /* It was due at once: a CPU sample or the last check saw it move. */
    bool was_seen_running;
    /* It is the only one, and waits for the sampler's last report. */
    bool is_leaving;
};

static int if_first(const struct check *check, struct descriptor *kept)
{
    return check->thread->is_first ? descriptor_number(kept) : -1;
}

static bool is_waiting(const struct watch *watch)
{
    return account_is_wait(watch->state);
}

static void still_waiting(struct check *check)
{
    struct watch *watch = check->watch;
    struct watches *watches = &check->sampler->watches;
    account_still_waiting(&watches->accounts, &watch->account, check->now_ns);
    if (watch->account.wait_stack) {
        loop_block_extend(watch, check->now_ns);
        calls_see(check->sampler, watch->wait_call, watch->account.wait_stack);
    }
    watch->wait_call = (struct raw_frame){0};
    struct idle_check next =
        idle_next_check(check->now_ns, watch->account.quiet_since_ns, check->index, watches->alive);
    watches->due_ns[check->index] = next.due_ns;
    /* The turns have a budget of their own, and must not slow the sampling of busy threads. */
    if (next.in_turn)
        check->cost_ns = 0;
}

/* What the kernel has added to its count of the thread's waiting for a CPU. */
static int64_t read_runnable(struct check *check)
{
    struct watch *watch = check->watch;
    int64_t runnable = 0;
    watch->unexplained_ns += check->wall_ns - check->used_ns;
    if (watch->unexplained_ns > MIN_RUN_DELAY_NS || watch->run_delay_ns < 0) {
        int kept = if_first(check, &check->sampler->watches.first_schedstat);
        int64_t delay = thread_wait_for_cpu_ns(check->sampler->process, check->thread->tid, kept);
        if (watch->run_delay_ns >= 0 && delay > watch->run_delay_ns)
            runnable = delay - watch->run_delay_ns;
        watch->run_delay_ns = delay > watch->run_delay_ns ? delay : watch->run_delay_ns;
        watch->unexplained_ns = 0;
        check->cost_ns += FILE_COST_NS;
    }
    return runnable;
}

static uint64_t modules_waited_in(struct check *check, struct os_wait wait)
{
    uintptr_t words[HOST_SCAN_WORDS];
    struct py_reader *reader = &check->sampler->peer.cache.reader;
    if (wait.state != THREAD_WAIT_LOCK || !wait.stack_pointer || check->is_leaving ||
        !reader->read(reader, wait.stack_pointer, words, sizeof words))
        return 0;
    modules_catch_up(check->sampler, check->now_ns);
    return modules_mask(&check->sampler->modules, words, COUNT_OF(words));
}

/* The thread has used the CPU since the last check, and is not using it on this stack. */
static void charge_miss(const struct check *check, uint32_t stack)
{
    account_miss(&check->sampler->watches.accounts, &check->watch->account,
                 (struct cpu_place){stack, .native = true}, check->used_ns);
}

static void see_wait(struct check *check, struct os_wait wait, uintptr_t thread_state)
{
    struct sampler *sampler = check->sampler;
    struct watch *watch = check->watch;
    struct snapshot snapshot;
    bool whole = snapshot_read(sampler, check->index, thread_state, &snapshot);
    check->cost_ns += FILE_COST_NS + (int64_t)snapshot.trace.walked * FRAME_COST_NS;
    if (!whole || snapshot.has_moved) {
        watch->state = THREAD_RUNNING;
        return;
    }
    struct resolved_stack found =
        stacks_resolve(sampler, snapshot.trace.frames, snapshot.trace.depth);
    uint32_t stack = found.id ? found.id : watch_frameless_stack(sampler, watch);
    charge_miss(check, stack);
    account_wait(&sampler->watches.accounts, &watch->account, stack, watch->state);
    watch->wait_call = found.call;
    hosts_set(&sampler->watches, watch, found.id, found.id ? modules_waited_in(check, wait) : 0,
              check->clock_ns);
    if (wait.state != THREAD_WAIT_GIL)
        hosts_learn_site(sampler, check->index, &snapshot);
    loop_block_see(sampler, watch,
                   (struct loop_sample){stack, check->thread->loop_turns, snapshot.trace.coroutine,
                                        check->now_ns, found.in_callback});
}

static uint16_t system_share(struct check *check)
{
    struct watch *watch = check->watch;
    int64_t user = clock_read(os_thread_clock(check->thread->tid, OS_CLOCK_USER_TICKS));
    int64_t ticks = clock_read(os_thread_clock(check->thread->tid, OS_CLOCK_TICKS));
    int64_t all = ticks - watch->ticks_ns, system = all - (user - watch->user_ticks_ns);
    watch->ticks_ns = ticks;
    watch->user_ticks_ns = user;
    return all > 0 && system > 0 ? SYSTEM_SHARE_ALL * number_min(system, all) / all : 0;
}

/* One that has been woken is still on the line that waited, and must not be taken for native code
 * running there. */
static bool is_waking(const struct check *check, const struct snapshot *snapshot)
{
    uint32_t last_wait = check->watch->account.last_wait;
    return last_wait &&
           last_wait ==
               stacks_find(check->sampler, snapshot->trace.frames, snapshot->trace.depth).id;
}

static void sample_without_signal(struct check *check, uintptr_t thread_state,
                                  enum sample_source source, int64_t weight_ns)
{
    struct snapshot snapshot;
    uintptr_t values[MAX_SAMPLED_VALUES];
    struct py_reader *reader = &check->sampler->peer.cache.reader;
    struct cpu_event event = {
        .thread = check->index,
        .time_ns = check->now_ns,
        .clock_ns = check->clock_ns,
        .weight_ns = weight_ns,
        .loop_turns = check->thread->loop_turns,
        .holds_gil = interpreter_holds_gil(check->sampler->interpreter, reader, thread_state),
        .waits_for_gpu = shared_waits_for_gpu(check->sampler->shared, check->thread),
    };
    event.collecting = event.holds_gil && py_collecting_garbage(reader, thread_state);
    bool whole = snapshot_walk(check->sampler, check->index, thread_state, &snapshot);
    /* Read before the ring is drained, which would forget the copy that the frame came from. */
    uintptr_t code = snapshot.trace.leaf_code;
    struct py_extent stack = py_frame_values(reader, snapshot.trace.leaf, code);
    stack.size = stack.size < sizeof values ? stack.size : sizeof values;
    if (reader->read(reader, stack.address, values, stack.size))
        event.values = stack.size / sizeof *values;
    if (check->sampler->interpreter->has_jit && py_runs_jit_code(reader, thread_state, code))
        check->sampler->shared->jit_seen = true;

    whole &= drain_events(check->sampler);
    check->cost_ns += FILE_COST_NS + (int64_t)snapshot.trace.walked * FRAME_COST_NS;
    if (!whole) {
        check->sampler->shared->dropped += !snapshot.is_adrift;
        return;
    }
    event.depth = snapshot.trace.depth;
    event.coroutine = snapshot.trace.coroutine;
    if (source == SAMPLE_BY_CHECK && check->watch->state == THREAD_RUNNABLE && !event.holds_gil) {
        if (is_waking(check, &snapshot)) {
            charge_miss(check, check->watch->account.last_wait);
            return;
        }
        /* It may yet be waking, from a wait that no check saw. */
        event.weight_ns = number_min(weight_ns, check->used_ns);
    }
    event.system_share = source == SAMPLE_FOR_TIMER ? SYSTEM_SHARE_ALL : system_share(check);
    event.kernel_work = source == SAMPLE_FOR_TIMER ? KERNEL_WORK_SYSTEM_CALL : KERNEL_WORK_UNKNOWN;
    charge_cpu(check->sampler,
               (struct cpu_sample){&event, snapshot.trace.frames, values, NULL, source});
}

/* A timer's signal waits for a system call to return, however long that keeps the CPU. It takes two
 * checks to tell, since the first only starts the count of the kernel's ticks. */
static bool is_timer_held_up(struct check *check)
{
    struct watch *watch = check->watch;
    bool was_overdue = watch->was_overdue;
    watch->was_overdue = watch->account.is_timer_held_up ||
                         check->clock_ns - watch->account.sampled_clock_ns >
                             check->sampler->process->settings.period_ns + OVERDUE_NS;
    return watch->was_overdue && system_share(check) == SYSTEM_SHARE_ALL && was_overdue;
}

static struct os_wait look_at(struct check *check)
{
    /* The clock of a thread that is on a CPU moves between two reads. */
    clockid_t clock = os_thread_clock(check->thread->tid, OS_CLOCK_PRECISE);
    if (!check->sampler->process->kernel.is_gvisor && clock_read(clock) > check->clock_ns) {
        check->watch->state = THREAD_RUNNING;
        return (struct os_wait){.state = THREAD_RUNNING};
    }
    int kept = if_first(check, &check->sampler->watches.first_syscall);
    struct os_wait wait = thread_wait_of(check->sampler->process, check->thread, kept,
                                         check->used_ns > check->wall_ns / 2);
    check->cost_ns += FILE_COST_NS;
    bool lacks_cpu = wait.state == THREAD_RUNNING && !check->sampler->process->kernel.is_gvisor;
    check->watch->state = lacks_cpu ? THREAD_RUNNABLE : wait.state;
    return wait;
}

/* Each sweep is a sample that stands for the time since the one before. */
static void has_moved(struct check *check)
{
    struct watch *watch = check->watch;
    struct watches *watches = &check->sampler->watches;
    struct os_wait wait = look_at(check);
    struct observation seen = {
        .time_ns = check->now_ns,
        .clock_ns = check->clock_ns,
        .weight_ns = check->now_ns - watches->swept_ns,
        .state = watch->state,
        .has_timer = check->thread->armed,
        .just_woke = check->was_seen_running,
    };
    bool has_run = check->used_ns > 0 || watch->state == THREAD_RUNNING;
    bool held_up = seen.has_timer && !is_waiting(watch) && has_run && is_timer_held_up(check);
    bool needs_frames = is_waiting(watch) || !seen.has_timer || held_up || !watch->is_pythons;
    uintptr_t state =
        needs_frames ? snapshot_thread_state(check->sampler, check->index, check->now_ns) : 0;
    seen.counts_waits = state || watch->is_pythons;
    seen.runnable_ns = seen.counts_waits ? read_runnable(check) : 0;
    account_check(&watches->accounts, &watch->account, seen);

    if (is_waiting(watch)) {
        if (seen.counts_waits)
            see_wait(check, wait, state);
    } else if (held_up) {
        sample_without_signal(check, state, SAMPLE_FOR_TIMER, 0);
    } else if (!seen.has_timer && has_run) {
        sample_without_signal(check, state, SAMPLE_BY_CHECK,
                              number_max(seen.weight_ns - seen.runnable_ns, 0));
        watches->signal_free_ns += state ? number_min(check->used_ns, seen.weight_ns) : 0;
    }
    if (has_run)
        older_timer_offer(check->sampler->process, check->thread, &watch->mask_looks, watch->state);
}

/* A coarse clock stands still while a thread goes from one wait to another. */
static bool is_in_same_wait(struct check *check)
{
    struct sampler *sampler = check->sampler;
    const struct watch *watch = check->watch;
    enum thread_state noted = check->thread->noted_wait;
    if (!watch->account.wait_stack)
        return true;
    if (watch->state != (noted == THREAD_RUNNING ? THREAD_WAIT_IO : noted))
        return false;
    struct snapshot snapshot;
    uintptr_t state = snapshot_thread_state(sampler, check->index, check->now_ns);
    bool whole = snapshot_read(sampler, check->index, state, &snapshot);
    check->cost_ns += FILE_COST_NS + (int64_t)snapshot.trace.walked * FRAME_COST_NS;
    if (!whole || interpreter_holds_gil(sampler->interpreter, snapshot.reader, state))
        return false;
    uint32_t stack = stacks_resolve(sampler, snapshot.trace.frames, snapshot.trace.depth).id;
    return watch->account.wait_stack == (stack ? stack : watch_frameless_stack(sampler, watch));
}

static int64_t check_thread(struct sampler *sampler, int index, int64_t now_ns, bool is_last)
{
    struct thread *thread = &sampler->shared->threads.all[index];
    struct watch *watch = watch_of(sampler, index);
    struct check check = {sampler,
                          index,
                          thread,
                          watch,
                          .cost_ns = CLOCK_COST_NS,
                          .is_leaving = is_last && sampler->shared->threads.used == 1};
    check.clock_ns = clock_read(os_thread_clock(thread->tid, OS_CLOCK_PRECISE));
    check.now_ns = number_max(now_ns, watch->account.checked_ns);
    if (check.clock_ns < 0) {
        /* One that was bound may have left events in the ring. */
        if (thread->adopted) {
            thread->end_position = sampler->shared->ring.reserved;
            sampler->shared->threads.phases[index] = PHASE_ENDED;
        }
        return check.cost_ns;
    }
    check.used_ns = check.clock_ns - watch->account.checked_clock_ns;
    check.wall_ns = check.now_ns - watch->account.checked_ns;
    check.was_seen_running = !sampler->watches.due_ns[index];
    sampler->watches.due_ns[index] = 0;
    if (check.used_ns == 0 && is_waiting(watch) &&
        (!sampler->process->kernel.is_gvisor || is_in_same_wait(&check)))
        still_waiting(&check);
    else
        has_moved(&check);
    return check.cost_ns;
}

/* A thread that has waited for long is seldom checked, but may just have given a pool a new job. */
static bool may_be_host(const struct sampler *sampler, int index)
{
    const struct watch *watch = &sampler->watches.all[index];
    return sampler->deferred.count && (sampler->watches.alive <= FEW_THREADS
                                           ? watch->is_pythons
                                           : watch->host_modules && sampler->watches.hosts == 1);
}

/* A pool that it wakes can keep it from the CPU, and so from the wait that would show its line. */
static bool awaits_host(const struct sampler *sampler)
{
    const struct watches *watches = &sampler->watches;
    if (!sampler->deferred.count || sampler->deferred.sweeps == MAX_DEFERRED_SWEEPS ||
        watches->hosts != 1 || sampler->interpreter->is_finalizing())
        return false;
    const struct watch *host = &watches->all[watches->host_indexes];
    return !is_waiting(host) && !host->account.ran_since_wait;
}

int64_t sweep_threads(struct sampler *sampler, int64_t now_ns, bool everyone)
{
    const struct threads *threads = &sampler->shared->threads;
    struct watches *watches = &sampler->watches;
    int64_t cost = 0, earliest = now_ns + MAX_SLEEP_NS;
    int alive = 0;
    if (!watches->swept_ns)
        watches->swept_ns = now_ns;
    for (int index = 0; index < threads->used; index++) {
        enum thread_phase phase = threads->phases[index];
        if (phase == PHASE_ENDED &&
            sampler->shared->ring.consumed >= threads->all[index].end_position)
            watch_retire(sampler, index);
        if (phase != PHASE_LIVE)
            continue;
        alive++;
        if (everyone || watches->due_ns[index] <= now_ns || may_be_host(sampler, index))
            cost += check_thread(sampler, index, clock_now(), everyone);
        earliest = number_min(earliest, watches->due_ns[index]);
    }
    if (!everyone && awaits_host(sampler))
        sampler->deferred.sweeps++;
    else
        deferred_flush(sampler);
    watches->alive = alive;
    watches->swept_ns = now_ns;
    adoption_look(sampler, now_ns);

    int64_t period = sampler->process->settings.period_ns, affordable = cost * COST_LIMIT;
    if (sampler->process->kernel.is_gvisor) {
        watches->sweep_ns += (number_min(clock_now() - now_ns, period) - watches->sweep_ns) / 8;
        affordable = number_max(affordable, watches->sweep_ns * GVISOR_COST_LIMIT);
    }
    watches->stretched = affordable > 2 * period && alive > 0 && cost > 2 * alive * CLOCK_COST_NS;
    int64_t interval = affordable > period ? number_min(affordable, MAX_INTERVAL_NS) : period;
    watches->accounts.interval_ns = interval;
    /* Uneven, so that a program with a steady beat cannot fall into step. */
    int64_t jitter = random_next(&sampler->random) * (interval / 2) >> 32;
    int64_t next = now_ns + interval * 3 / 4 + jitter;
    return earliest > next ? earliest : next;
}
