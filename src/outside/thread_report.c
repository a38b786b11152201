#include "outside/thread_report.h"

#include <stdio.h>

#include "base/clock.h"

/* Threads that live less long are counted together. */
#define YOUNG_NS (30 * NS_PER_MS)
#define STATE_PAUSE_NS (400 * NS_PER_MS)
#define NAMINGS_PER_REPORT 128

static void send_thread(struct tracee *tracee, const struct outside_thread *thread,
                        enum thread_state state)
{
    struct record_thread record = {SENDER_PROCESS, thread->account.thread, thread->tid, state,
                                   span_of(thread->name)};
    channel_send(&tracee->sender.channel,
                 &(struct record){.type = RECORD_THREAD, .thread = record});
}

/* True if it has changed. */
static bool rename_thread(struct tracee *tracee, struct outside_thread *thread, int64_t now_ns)
{
    char name[THREAD_NAME_SIZE] = "MainThread";
    if (thread->tid != tracee->pid) {
        struct py_reader *reader = &tracee->remote.cache.reader;
        bool put_off;
        uintptr_t state =
            thread_table_find_state(&tracee->table, thread, &tracee->remote, now_ns, &put_off);
        name[py_thread_name(reader, state, name, sizeof name - 1)] = '\0';
    }
    if (!name[0])
        os_name(tracee->pid, thread->tid, name, sizeof name);
    thread->named_ns = now_ns;
    thread->next_naming_ns = 2 * now_ns - thread->found_ns + STATE_PAUSE_NS;
    if (!name[0] || strcmp(name, thread->name) == 0)
        return false;
    (void)snprintf(thread->name, sizeof thread->name, "%s", name);
    return true;
}

static void send_block(struct tracee *tracee, struct outside_thread *thread)
{
    struct loop_block *block = &thread->loop_block;
    struct record_loop_block record = {.process = SENDER_PROCESS,
                                       .thread = thread->account.thread,
                                       .stack = block->stack,
                                       .start_ns = block->first_ns,
                                       .duration_ns = event_loop_news(block)};
    if (!record.duration_ns)
        return;
    channel_send(&tracee->sender.channel,
                 &(struct record){.type = RECORD_LOOP_BLOCK, .loop_block = record});
    block->reported_ns = (int64_t)record.duration_ns;
}

void thread_report_send(struct tracee *tracee, int64_t now_ns)
{
    struct thread_table *table = &tracee->table;
    int namings = 0;
    remote_begin(&tracee->remote);
    for (size_t i = 0; i < table->threads.count; i++) {
        struct outside_thread *thread = table->threads.items[i];
        bool is_new = thread->account.thread == THREAD_SHORT_LIVED;
        if (is_new && !thread->was_there && now_ns - thread->found_ns < YOUNG_NS)
            continue;
        if (is_new)
            thread->account.thread = THREAD_SHORT_LIVED + ++table->last_id;
        /* In a crowd, one that has not run is taken to have kept its name. */
        bool may_differ =
            thread->named_ns <= thread->quiet_since_ns || !idle_holds(table, thread, now_ns);
        bool renamed = may_differ && now_ns >= thread->next_naming_ns &&
                       namings++ < NAMINGS_PER_REPORT && rename_thread(tracee, thread, now_ns);
        bool moved = thread->state != thread->announced_state &&
                     now_ns - thread->announced_ns > STATE_PAUSE_NS;
        if (is_new || renamed || moved) {
            send_thread(tracee, thread, thread->state);
            thread->announced_state = thread->state;
            thread->announced_ns = is_new ? 0 : now_ns;
        }
        send_block(tracee, thread);
    }
}

void thread_report_end_block(struct tracee *tracee, struct outside_thread *thread)
{
    send_block(tracee, thread);
    thread->loop_block = (struct loop_block){0};
}

void thread_report_end(struct tracee *tracee, struct outside_thread *thread)
{
    thread_report_end_block(tracee, thread);
    if (thread->account.thread != THREAD_SHORT_LIVED)
        send_thread(tracee, thread, THREAD_ENDED);
    thread->ended = tracee->table.has_ended = true;
}
