#include "sampler/thread/loop.h"

#include <sys/syscall.h>

#include "base/clock.h"
#include "base/number.h"
#include "os/thread.h"
#include "sampler/thread/drain.h"
#include "sampler/thread/process_report.h"
#include "sampler/thread/sampler.h"
#include "sampler/thread/sweep.h"
#include "sampler/thread/thread_report.h"

#define REPORT_INTERVAL_NS (100 * NS_PER_MS)
/* For reports with nothing but waiting in them. */
#define RESTING_REPORT_INTERVAL_NS (200 * NS_PER_MS)
/* A fatal signal loses the last interval, which must be a small part of a short life. */
#define EARLY_REPORT_INTERVAL_NS (25 * NS_PER_MS)
#define EARLY_NS (500 * NS_PER_MS)
/* Many forked children are gone by then, and so need no look but the last. */
#define FORK_REST_NS (5 * NS_PER_MS)
/* How long an exit waits for a collector that takes nothing, and for one that is merely slow. */
#define STALL_NS (200 * NS_PER_MS)
#define FLUSH_TIMEOUT_NS NS_PER_S
#define PUSH_SIZE (64 << 10)

#define FLUSHING_REQUESTS (REQUEST_FLUSH | REQUEST_EXIT | REQUEST_STOP)

static void connect_if_due(struct sampler *sampler, int64_t now_ns)
{
    if (!link_connect(&sampler->link, &sampler->process->settings, descriptors_are_private(sampler),
                      now_ns))
        return;
    process_report_greeting(sampler, now_ns);
    if (sampler->has_connected) {
        memset(&sampler->defined, 0, sizeof sampler->defined);
        memset(sampler->watches.announced, 0, sizeof sampler->watches.announced);
        holdings_restate(sampler);
        sampler->cells.sent = 0;
    }
    modules_resend(&sampler->modules);
    sampler->has_connected = true;
    link_push(&sampler->link);
}

/* While the last report is still on its way, the next one only adds up. */
static bool report(struct sampler *sampler, int64_t now_ns, bool last)
{
    if (!link_push(&sampler->link))
        return false;
    watch_settle(sampler, false);
    join_settle(sampler, now_ns, last);
    thread_report_all(sampler, now_ns);
    cell_report_send(sampler);
    bool whole = totals_send(sampler, now_ns);
    process_report_status(sampler, now_ns, last);
    return link_push(&sampler->link) && whole;
}

static void report_in_full(struct sampler *sampler, bool exiting)
{
    int64_t start = clock_now();
    sampler->link.retry_ns = 0;
    connect_if_due(sampler, start);
    task_report_charge(sampler, start);
    bool reported = false;
    for (int64_t now = start; now < start + FLUSH_TIMEOUT_NS; now = clock_now()) {
        if (!reported && (reported = report(sampler, now, true)) && exiting)
            process_report_exit(sampler, now);
        if ((link_push(&sampler->link) && reported) ||
            !link_await_room(&sampler->link, now + STALL_NS))
            return;
    }
}

static void housekeep(struct sampler *sampler, int64_t now_ns)
{
    sites_cool(&sampler->shared->sites, sampler->holdings.block_count >> (BLOCK_BITS - 4));
    holdings_reclaim(sampler);
    layout_check(sampler);
    if (sampler->restarts != sampler->shared->restarts) {
        sampler->restarts = sampler->shared->restarts;
        sampler->tasks.index = (struct py_task_index){0};
    }
    if (link_is_keeping_up(&sampler->link)) {
        task_report_send(sampler, now_ns);
        type_report_send(sampler, now_ns);
    }
}

/* Stands still while the program only waits. */
static uint64_t activity(const struct sampler *sampler)
{
    return sampler->samples + sampler->shared->ring.consumed;
}

struct last_report {
    int64_t time_ns;
    uint64_t activity;
};

static int64_t report_interval(const struct sampler *sampler, struct last_report last)
{
    return last.time_ns - sampler->start_ns < EARLY_NS ? EARLY_REPORT_INTERVAL_NS
           : activity(sampler) == last.activity        ? RESTING_REPORT_INTERVAL_NS
                                                       : REPORT_INTERVAL_NS;
}

/* The end of an older thread is seen only here, and the sampler must not keep a process alive. */
static bool is_over(struct sampler *sampler)
{
    return link_told_to_stop(&sampler->link) || sampler->shared->ending ||
           (sampler->process->settings.connects_once && !sampler->link.socket.open) ||
           (sampler->process->age_ns && !sampler->shared->threads.alive);
}

void loop_run(struct sampler *sampler)
{
    struct control *control = &sampler->shared->control;
    int64_t first = sampler->start_ns + (sampler->process->is_fork ? FORK_REST_NS : 0);
    int64_t next_sweep = first, next_follow = INT64_MAX, next_housekeeping = first;
    struct last_report last = {first - EARLY_REPORT_INTERVAL_NS, 0};
    for (unsigned ticket;;) {
        int64_t next_report = last.time_ns + report_interval(sampler, last);
        unsigned requests = control_sleep(
            control, number_min(number_min(next_sweep, next_follow), next_report), &ticket);
        brief_blocks_record(sampler->process);
        drain_events(sampler);
        int64_t now = clock_now();
        /* The program is waiting, and the next sampler can send what the collector has no room for.
         */
        if ((requests & FLUSHING_REQUESTS) == REQUEST_STOP && sampler->shared->handover.wanted) {
            report(sampler, now, false);
            return;
        }
        next_follow = join_follow(sampler, now);
        bool is_at_high = false;
        if (now >= next_sweep || requests & (FLUSHING_REQUESTS | REQUEST_LOOK)) {
            next_sweep = sweep_threads(sampler, now, requests & FLUSHING_REQUESTS);
            is_at_high = resident_memory_look(sampler, clock_now(), requests & FLUSHING_REQUESTS);
        }
        if (requests & REQUEST_EXIT)
            watch_settle(sampler, true);
        if (requests & FLUSHING_REQUESTS)
            report_in_full(sampler, requests & REQUEST_EXIT);
        if (requests & REQUEST_EXIT)
            process_deactivate(sampler->process);
        if (requests & REQUEST_STOP || !sampler->process->active)
            return;
        control_served(control, ticket);

        now = clock_now();
        /* A report that is nearly due goes now, to save waking for it. */
        if (now >= last.time_ns + report_interval(sampler, last) - REPORT_INTERVAL_NS / 8 ||
            sampler->totals.count > MAX_TOTALS / 2 || is_at_high) {
            if (!rights_check(sampler, now))
                sampler->shared->ending = ENDING_UNSEEN_CHANGE;
            if (is_over(sampler)) {
                report_in_full(sampler, false);
                process_deactivate(sampler->process);
                return;
            }
            connect_if_due(sampler, now);
            report(sampler, now, false);
            last = (struct last_report){now, activity(sampler)};
        } else if (sampler->link.output_size > PUSH_SIZE) {
            link_push(&sampler->link);
        }
        if (now >= next_housekeeping) {
            housekeep(sampler, now);
            next_housekeeping = now + REPORT_INTERVAL_NS * 9 / 10;
        }
    }
}

static pid_t first_thread(const struct sampler *sampler)
{
    const struct threads *threads = &sampler->shared->threads;
    int index = threads_first(threads);
    return index == NO_THREAD ? sampler->process->pid : threads->all[index].tid;
}

static void open_files(struct sampler *sampler)
{
    peer_reader_open(&sampler->peer, sampler->process);
    pid_t first = first_thread(sampler);
    descriptors_keep(sampler, &sampler->watches.first_syscall,
                     os_source_open(OS_SELF, first, OS_SOURCE_WAIT));
    if (!descriptors_are_private(sampler))
        return;
    descriptors_keep(sampler, &sampler->watches.first_schedstat,
                     os_source_open(OS_SELF, first, OS_SOURCE_SCHEDULE));
    descriptors_keep(sampler, &sampler->watches.statm,
                     os_source_open(OS_SELF, first, OS_SOURCE_RESIDENT));
}

void loop_begin(struct sampler *sampler)
{
    int64_t now = clock_now();
    bool is_first = !sampler->key;
    if (is_first) {
        sampler->key =
            (uint64_t)random_next(&sampler->random) << 32 | (uint32_t)sampler->process->pid;
        sampler->shared->handover.key = sampler->key;
        sampler->start_ns = sampler->totals.since_ns = now;
        stacks_prepare(sampler);
        watch_prepare(sampler);
        resident_memory_open(sampler);
    }
    sampler->link.retry_ns = 0;
    connect_if_due(sampler, now);
    if (is_first)
        open_files(sampler);
    if (sampler->process->settings.connects_once && !sampler->link.socket.open)
        process_deactivate(sampler->process);
}
