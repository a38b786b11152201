#include "capture/hang_watch.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json_text.h"
#include "capture/dumps.h"
#include "dump/locks.h"
#include "profile/model/collect.h"
#include "profile/model/model.h"

/* A ring is closed by the last thread to wait, so each long wait calls for a look. It can also
 * close unseen, on a line where that thread has waited before, so more looks follow. */
#define SUSPECT_NS (1500 * NS_PER_MS)
#define LONGEST_PAUSE_NS (60 * NS_PER_S)
/* Looks take at most one part in so many of a core, after a first allowance. */
#define COST_LIMIT 300
#define ALLOWANCE_NS (100 * NS_PER_MS)
#define MAX_NAMED 4

#define DENIED_NOTICE                                                                              \
    "deadlocks are not looked for, since the collector may not read the program; try `sudo pytop " \
    "-p PID --dump`"

/* A signal can wake a deadlocked thread, which then waits on. */
static bool has_gone_on(const struct thread *then, const struct thread *now)
{
    return !now || now->state == THREAD_ENDED ||
           (then->state == THREAD_WAIT_GIL
                ? now->ran_ns > then->ran_ns
                : now->state != then->state || now->wait_stack != then->wait_stack);
}

static bool has_ended(const struct profile *profile, const struct known_hang *hang)
{
    const struct process *process = profile_process(profile, hang->event.process);
    bool has_run = !process || process->end_ns;
    for (size_t i = 0; !has_run && i < hang->threads.count; i++)
        has_run = has_gone_on(&hang->threads.items[i],
                              profile_thread(process, hang->threads.items[i].id));
    return has_run;
}

static void end_hangs(struct hang_watch *watch, struct profile *profile)
{
    for (size_t i = watch->hangs.count; i--;) {
        struct known_hang *hang = &watch->hangs.items[i];
        if (!has_ended(profile, hang))
            continue;
        hang->event.end_ns = profile->now_ns;
        hang->event.size = profile->now_ns - hang->event.start_ns;
        event_log_put(profile, hang->event);
        free(hang->threads.items);
        *hang = watch->hangs.items[--watch->hangs.count];
    }
}

struct finding {
    struct collector *collector;
    const struct peer *peer;
    const struct process *process;
    const json_t *threads;
};

static const json_t *dumped_thread(const struct finding *finding, json_int_t tid)
{
    for (size_t i = 0; i < json_array_size(finding->threads); i++)
        if (json_integer_at(json_array_get(finding->threads, i), "tid") == tid)
            return json_array_get(finding->threads, i);
    return NULL;
}

static const struct thread *profiled_thread(const struct finding *finding, const json_t *dumped)
{
    pid_t tid = (pid_t)json_integer_at(dumped, "tid"), pid = dumps_subject_of(finding->peer).pid;
    if (finding->process->pid != (uint64_t)pid)
        tid = os_inner_id(pid, tid);
    for (size_t i = finding->process->threads.count; i--;)
        if (finding->process->threads.items[i].tid == (uint64_t)tid)
            return &finding->process->threads.items[i];
    return NULL;
}

__attribute__((format(printf, 2, 3))) static void add_words(struct logged_event *event,
                                                            const char *format, ...)
{
    size_t size = strlen(event->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(event->text + size, sizeof event->text - size, format, arguments);
    va_end(arguments);
}

static void add_place(struct logged_event *event, const json_t *place)
{
    const char *file = json_text_at(place, "file"), *slash = strrchr(file, '/');
    add_words(event, "%.40s:%d", slash ? slash + 1 : file, (int)json_integer_at(place, "line"));
}

/* It began when the last of them stopped. */
static void add_waiter(struct known_hang *hang, const struct thread *thread)
{
    if (!thread)
        return;
    ARRAY_PUSH(hang->threads, *thread);
    hang->event.start_ns = number_max(hang->event.start_ns, thread->ran_ns);
}

static void log_hang(const struct finding *finding, struct known_hang hang, uint32_t stack)
{
    struct profile *profile = finding->collector->profile;
    struct hang_watch *watch = &finding->collector->hangs;
    bool is_new = hang.threads.count > 0;
    for (size_t i = 0; is_new && i < watch->hangs.count; i++) {
        const struct known_hang *known = &watch->hangs.items[i];
        is_new = known->event.process != finding->process->id ||
                 known->event.kind != hang.event.kind ||
                 (hang.event.kind == EVENT_DEADLOCK &&
                  known->threads.items[0].id != hang.threads.items[0].id);
    }
    if (!is_new) {
        free(hang.threads.items);
        return;
    }
    hang.event.process = finding->process->id;
    hang.event.frame = model_stack(profile, stack)->charged[profile_scope(profile)];
    /* The log tells events apart by their starts. */
    hang.event.start_ns += hang.threads.items[0].id;
    event_log_put(profile, hang.event);
    ARRAY_PUSH(watch->hangs, hang);
}

/* The lines come first, since an alert has one row. */
static void see_ring(const struct finding *finding, const json_t *ring)
{
    struct known_hang hang = {.event = {.kind = EVENT_DEADLOCK, .text = "deadlock at "}};
    size_t count = json_array_size(ring);
    const json_t *named[MAX_NAMED];
    for (size_t i = 0; i < count; i++) {
        const json_t *dumped = dumped_thread(finding, json_integer_value(json_array_get(ring, i)));
        add_waiter(&hang, profiled_thread(finding, dumped));
        if (i >= MAX_NAMED)
            continue;
        named[i] = dumped;
        add_words(&hang.event, "%s", !i ? "" : i + 1 < count ? ", " : " and ");
        add_place(&hang.event, json_object_get(json_object_get(dumped, "lock"), "wanted_at"));
    }
    for (size_t i = 0; i < count && i < MAX_NAMED; i++)
        add_words(&hang.event, "%s%.40s", i ? ", " : " (", json_text_at(named[i], "name"));
    if (count > MAX_NAMED)
        add_words(&hang.event, " and %zu more", count - MAX_NAMED);
    add_words(&hang.event, ")");
    log_hang(finding, hang, hang.threads.count ? hang.threads.items->wait_stack : 0);
}

static bool has_waited(const struct profile *profile, const struct thread *thread)
{
    return (thread->state == THREAD_WAIT_LOCK || thread->state == THREAD_WAIT_GIL) &&
           profile->now_ns - thread->ran_ns >= SUSPECT_NS;
}

static void see_gil_holder(const struct finding *finding, const json_t *dumped)
{
    struct known_hang hang = {.event.kind = EVENT_STUCK_IN_C};
    for (size_t i = 0; i < finding->process->threads.count && !hang.threads.count; i++) {
        const struct thread *thread = &finding->process->threads.items[i];
        if (thread->state == THREAD_WAIT_GIL && has_waited(finding->collector->profile, thread))
            add_waiter(&hang, thread);
    }
    add_words(&hang.event, "stuck in C with the GIL at ");
    add_place(&hang.event, json_object_get(dumped, "stuck_in_c"));
    add_words(&hang.event, " (%.40s)", json_text_at(dumped, "name"));
    const struct thread *holder = profiled_thread(finding, dumped);
    bool runs = holder && holder->state == THREAD_RUNNING;
    log_hang(finding, hang, !holder ? 0 : runs ? holder->sampled_stack : holder->wait_stack);
}

static void look_into(struct collector *collector, const struct peer *peer, bool awaits_gil)
{
    struct dump_subject subject = dumps_subject_of(peer);
    json_t *list = dump_processes(&(struct dump_request){
        &subject, 1, collector->profile, .only_hangs = true, .skips_gil = !awaits_gil});
    const json_t *dumped = json_array_get(list, 0), *rings = json_object_get(dumped, "deadlocks");
    struct finding finding = {collector, peer, dumps_process_of(collector, peer),
                              json_object_get(dumped, "threads")};
    if (json_object_get(dumped, "error"))
        profile_add_notice(collector->profile, 0, NOTICE_INFO, span_of(DENIED_NOTICE));
    for (size_t i = 0; i < json_array_size(rings); i++)
        see_ring(&finding, json_array_get(rings, i));
    for (size_t i = 0; i < json_array_size(finding.threads); i++)
        if (json_object_get(json_array_get(finding.threads, i), "stuck_in_c"))
            see_gil_holder(&finding, json_array_get(finding.threads, i));
    json_decref(list);
}

static bool frame_is(const struct profile *profile, uint32_t stack, const char *file_end,
                     const char *function)
{
    struct place place = code_frame_place(&profile->code, model_stack(profile, stack)->frame);
    /* Names are qualified from 3.11. */
    const char *dot = strrchr(place.function, '.');
    return strcmp(dot ? dot + 1 : place.function, function) == 0 &&
           span_ends_with(span_of(place.file), file_end);
}

/* An Event or an empty Queue has no owner, so a wait for one is no link of a ring. A Condition of
 * the program's own may be taking its lock back, which is. */
static bool is_idle(const struct profile *profile, const struct thread *thread)
{
    uint32_t caller = model_stack(profile, thread->wait_stack)->parent;
    return thread->state == THREAD_WAIT_LOCK &&
           frame_is(profile, thread->wait_stack, THREADING_FILE, "wait") &&
           (frame_is(profile, caller, THREADING_FILE, "wait") ||
            frame_is(profile, caller, "/queue.py", "get"));
}

/* False if there was no call to. */
static bool look_if_due(struct collector *collector, struct peer *peer)
{
    const struct process *process = dumps_process_of(collector, peer);
    bool is_due = false, awaits_gil = false;
    for (size_t i = 0; process && i < process->threads.count; i++) {
        const struct thread *thread = &process->threads.items[i];
        if (!has_waited(collector->profile, thread) || is_idle(collector->profile, thread))
            continue;
        int64_t seen_ns = peer->agent.looked_into_ns - thread->ran_ns;
        bool is_new = seen_ns < SUSPECT_NS;
        is_due |= is_new || collector->profile->now_ns - peer->agent.looked_into_ns >=
                                number_min(seen_ns, LONGEST_PAUSE_NS);
        awaits_gil |= is_new && thread->state == THREAD_WAIT_GIL;
    }
    if (!is_due)
        return false;
    peer->agent.looked_into_ns = collector->profile->now_ns;
    if (agent_link_is_visible(&peer->agent, process))
        look_into(collector, peer, awaits_gil);
    return true;
}

void hang_watch_tend(struct collector *collector)
{
    struct hang_watch *watch = &collector->hangs;
    end_hangs(watch, collector->profile);
    int64_t now_ns = clock_now();
    for (size_t i = 0; now_ns >= watch->next_ns && i < collector->peers.capacity; i++) {
        struct peer *peer = peers_at(collector, watch->next_peer++ % collector->peers.capacity);
        if (!dumps_process_of(collector, peer))
            continue;
        int64_t before_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
        if (look_if_due(collector, peer))
            watch->next_ns = number_max(watch->next_ns, now_ns - ALLOWANCE_NS * COST_LIMIT) +
                             (clock_read(CLOCK_THREAD_CPUTIME_ID) - before_ns) * COST_LIMIT;
        /* A look at the GIL's holder takes a while, and the agents must be heard meanwhile. */
        if (clock_now() - now_ns > ALLOWANCE_NS)
            return;
    }
}

void hang_watch_free(struct hang_watch *watch)
{
    for (size_t i = 0; i < watch->hangs.count; i++)
        free(watch->hangs.items[i].threads.items);
    free(watch->hangs.items);
}
