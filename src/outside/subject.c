#include "outside/subject.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/number.h"
#include "outside/census.h"
#include "outside/sweep.h"
#include "outside/thread_news.h"

#define HINT "memory and copies need the agent: start the program with `pytop COMMAND`"

struct subject *subject_new(pid_t pid, enum remote_verdict *verdict, struct error *refusal)
{
    struct subject *subject = alloc_zeroed(1, sizeof *subject);
    subject->pid = pid;
    subject->outlet.channel.fd = -1;
    /* First, so that an exec in between is noticed. */
    subject->copies.pid = proc_live_thread(pid);
    bool exists = subject->copies.pid && proc_stat(pid, subject->copies.pid, &subject->stat);
    struct proc_stat first;
    if (exists && proc_stat(pid, pid, &first))
        subject->stat.start_ns = first.start_ns;
    *verdict = remote_open(&subject->remote, pid, refusal);
    roster_open(&subject->roster, pid);
    if (*verdict == REMOTE_READY && !exists)
        *verdict = REMOTE_ABSENT;
    if (*verdict == REMOTE_READY)
        return subject;
    subject_free(subject);
    return NULL;
}

void subject_free(struct subject *subject)
{
    roster_close(&subject->roster);
    copies_clear(&subject->copies);
    outlet_close(&subject->outlet);
    remote_close(&subject->remote);
    map_free(&subject->tasks_by_stack);
    map_free(&subject->bursts_by_wait);
    free(subject->active.items);
    free(subject);
}

static void send_status(struct subject *subject, int64_t now_ns)
{
    subject->status.time_ns = now_ns;
    channel_send(&subject->outlet.channel,
                 &(struct record){.type = RECORD_STATUS, .status = subject->status});
}

void subject_announce(struct subject *subject, int fd, bool was_there)
{
    char executable[PATH_MAX], directory[PATH_MAX];
    struct buffer command = {0};
    proc_words(subject->copies.pid, "cmdline", &command);
    proc_link(subject->copies.pid, "exe", executable);
    proc_link(subject->copies.pid, "cwd", directory);
    int64_t now_ns = clock_now();
    struct record_process process = {
        .id = OUTLET_PROCESS,
        .pid = subject->pid,
        .ppid = subject->stat.parent,
        .start_ns = now_ns,
        .measured = MEASURED_TIME | MEASURED_TASKS |
                    (subject->remote.runtime.layout->free_threaded ? 0 : MEASURED_GIL),
        .command = buffer_span(&command),
        .python = span_of(subject->remote.version),
        .executable = span_of(executable),
        .directory = span_of(directory),
        .age_ns = was_there ? number_max(now_ns - subject->stat.start_ns, 1) : 0,
    };
    outlet_open(&subject->outlet, fd, now_ns);
    channel_send(&subject->outlet.channel,
                 &(struct record){.type = RECORD_PROCESS, .process = process});
    outlet_notify(&subject->outlet, NOTICE_WARNING, HINT);
    buffer_free(&command);
    subject->status = (struct record_status){.process = OUTLET_PROCESS,
                                             .flags = STATUS_SIGNAL_FREE,
                                             .rss_bytes = subject->stat.resident_bytes};
    /* The size that it starts from belongs to this very moment. */
    outlet_send_totals(&subject->outlet, now_ns);
    send_status(subject, now_ns);
    subject->swept_ns = subject->tasks_charged_ns = now_ns;
    sweep_subject(subject);
    thread_news_send(subject, now_ns);
}

static bool is_same_program(struct subject *subject, struct proc_stat *stat)
{
    subject->copies.pid = proc_live_thread(subject->pid);
    /* The memory outlives an exec if another process shares it, so the stack is compared too. */
    return remote_is_there(&subject->remote) && subject->copies.pid &&
           proc_stat(subject->pid, subject->copies.pid, stat) &&
           (stat->stack_start == subject->stat.stack_start || !stat->stack_start);
}

static void forget_ids(struct subject *subject)
{
    sweep_forget_stacks(subject);
    map_free(&subject->tasks_by_stack);
    subject->next_count_ns = 0;
    copies_clear(&subject->copies);
    outlet_forget_ids(&subject->outlet);
}

bool subject_report(struct subject *subject)
{
    struct channel *channel = &subject->outlet.channel;
    struct proc_stat stat;
    int64_t now_ns = clock_now();
    bool alive = is_same_program(subject, &stat);
    if (alive)
        census_take(subject, now_ns);
    sweep_settle(subject, now_ns, !alive);
    thread_news_send(subject, now_ns);
    outlet_send_totals(&subject->outlet, now_ns);
    if (outlet_is_crowded(&subject->outlet))
        forget_ids(subject);
    /* A process that is on its way out has given its memory back already. */
    if (alive && stat.resident_bytes) {
        subject->status.rss_bytes = stat.resident_bytes;
        subject->status.threads = subject->roster.threads.count;
    }
    send_status(subject, now_ns);
    if (!alive)
        channel_send(channel,
                     &(struct record){.type = RECORD_EXIT, .exit = {OUTLET_PROCESS, now_ns}});
    return alive;
}
