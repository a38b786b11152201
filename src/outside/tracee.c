#include "outside/tracee.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/number.h"
#include "outside/snapshot.h"
#include "outside/sweep.h"
#include "outside/task_report.h"
#include "outside/thread_report.h"

struct tracee *tracee_new(pid_t pid, enum remote_verdict *verdict, struct error *refusal)
{
    struct tracee *tracee = alloc_zeroed(1, sizeof *tracee);
    tracee->pid = pid;
    tracee->sender.channel.fd = -1;
    /* First, so that an exec in between is noticed. */
    tracee->copies.pid = os_live_thread(pid);
    bool exists = tracee->copies.pid && os_stat(pid, tracee->copies.pid, &tracee->stat);
    struct os_stat first;
    if (exists && os_stat(pid, pid, &first))
        tracee->stat.start_ns = first.start_ns;
    *verdict = remote_open(&tracee->remote, pid, refusal);
    thread_table_open(&tracee->table, pid);
    if (*verdict == REMOTE_READY && !exists)
        *verdict = REMOTE_ABSENT;
    if (*verdict == REMOTE_READY)
        return tracee;
    tracee_free(tracee);
    return NULL;
}

void tracee_free(struct tracee *tracee)
{
    thread_table_close(&tracee->table);
    resident_memory_close(&tracee->resident);
    copies_clear(&tracee->copies);
    sender_close(&tracee->sender);
    remote_close(&tracee->remote);
    map_free(&tracee->tasks_by_stack);
    greenlets_free(&tracee->greenlets);
    free(tracee->active.items);
    free(tracee);
}

static void send_status(struct tracee *tracee, int64_t now_ns)
{
    tracee->status.time_ns = now_ns;
    channel_send(&tracee->sender.channel,
                 &(struct record){.type = RECORD_STATUS, .status = tracee->status});
}

void tracee_announce(struct tracee *tracee, int fd, bool was_there)
{
    char executable[PATH_MAX], directory[PATH_MAX];
    struct buffer command = {0};
    os_list_words(tracee->copies.pid, &command);
    os_place_name(tracee->copies.pid, OS_EXECUTABLE, executable);
    os_place_name(tracee->copies.pid, OS_DIRECTORY, directory);
    resident_memory_open(tracee, was_there);
    int64_t now_ns = clock_now();
    struct record_process process = {
        .id = SENDER_PROCESS,
        .pid = tracee->pid,
        .ppid = tracee->stat.parent,
        .start_ns = now_ns,
        .measured = MEASURED_TIME | MEASURED_TASKS |
                    (tracee->resident.map ? MEASURED_RESIDENT : 0) |
                    (tracee->remote.runtime.layout->free_threaded ? 0 : MEASURED_GIL),
        .command = buffer_span(&command),
        .python = span_of(tracee->remote.version),
        .executable = span_of(executable),
        .directory = span_of(directory),
        .age_ns = was_there ? number_max(now_ns - tracee->stat.start_ns, 1) : 0,
    };
    sender_open(&tracee->sender, fd, now_ns);
    channel_send(&tracee->sender.channel,
                 &(struct record){.type = RECORD_PROCESS, .process = process});
    buffer_free(&command);
    tracee->status = (struct record_status){.process = SENDER_PROCESS,
                                            .flags = STATUS_SIGNAL_FREE,
                                            .rss_bytes = tracee->stat.resident_bytes};
    /* The size that it starts from belongs to this very moment. */
    sender_send_totals(&tracee->sender, now_ns);
    send_status(tracee, now_ns);
    tracee->tasks_charged_ns = now_ns;
    snapshot_look_for_regions(tracee);
    sweep_prepare(tracee, now_ns);
    sweep_tracee(tracee);
    thread_report_send(tracee, now_ns);
}

static bool is_same_program(struct tracee *tracee, struct os_stat *stat)
{
    tracee->copies.pid = os_live_thread(tracee->pid);
    /* The memory outlives an exec if another process shares it, so the stack is compared too. */
    return remote_is_there(&tracee->remote) && tracee->copies.pid &&
           os_stat(tracee->pid, tracee->copies.pid, stat) &&
           (stat->stack_start == tracee->stat.stack_start || !stat->stack_start);
}

static void forget_ids(struct tracee *tracee)
{
    sweep_forget_stacks(tracee);
    map_free(&tracee->tasks_by_stack);
    tracee->next_count_ns = 0;
    copies_clear(&tracee->copies);
    sender_forget_ids(&tracee->sender);
}

bool tracee_report(struct tracee *tracee)
{
    struct channel *channel = &tracee->sender.channel;
    struct os_stat stat;
    int64_t now_ns = clock_now();
    bool alive = is_same_program(tracee, &stat);
    task_report_charge(tracee, now_ns);
    if (alive)
        task_report_send(tracee, now_ns);
    sweep_settle(tracee, now_ns, !alive);
    thread_report_send(tracee, now_ns);
    bool is_crowded = sender_is_crowded(&tracee->sender);
    if (is_crowded && tracee->resident.map)
        resident_forget_stacks(tracee->resident.map);
    sender_send_totals(&tracee->sender, now_ns);
    if (is_crowded)
        forget_ids(tracee);
    /* A process that is on its way out has given its memory back already. */
    if (alive && stat.resident_bytes) {
        tracee->status.rss_bytes = stat.resident_bytes;
        resident_memory_describe(tracee);
        tracee->status.threads = tracee->table.threads.count;
    }
    send_status(tracee, now_ns);
    if (!alive)
        channel_send(channel,
                     &(struct record){.type = RECORD_EXIT, .exit = {SENDER_PROCESS, now_ns}});
    return alive;
}
