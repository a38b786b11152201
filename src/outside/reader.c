#include "outside/reader.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/environment.h"
#include "base/hash.h"
#include "base/number.h"
#include "capture/collector.h"
#include "capture/daemon.h"
#include "capture/descriptors.h"
#include "capture/family.h"
#include "os/control.h"
#include "outside/injector.h"
#include "outside/sweep.h"
#include "outside/target.h"
#include "outside/tracee.h"
#include "profile/model/collect.h"

#define TITLE "pytop-reader"
/* Sweeps, and scans of /proc, are spaced to take at most one part in so many of a core. */
#define SWEEP_COST_LIMIT 10
#define SCAN_COST_LIMIT 200
#define MIN_SCAN_PAUSE_NS (40 * NS_PER_MS)
#define MAX_PAUSE_NS NS_PER_S
#define PROBE_PAUSE_SHARE 8
/* Time for a child to bring its own agent. */
#define AGENT_WAIT_NS (300 * NS_PER_MS)
#define NUDGE_PAUSE_NS (10 * NS_PER_MS)

#define HINT "net memory and copies need the agent: add --inject, or press A"

struct watcher {
    struct profile *profile;
    struct collector *collector;
    pid_t root;
    struct family family;
    /* NULL without --inject. */
    struct injector *injector;
    /* An agent with no process: the run goes on while the root does, Python or not, and while a
     * member may yet turn out to be a Python. */
    struct channel presence;
    int64_t period_ns, interval_ns, sweep_cost_ns;
    int64_t next_sweep_ns, next_scan_ns;
    bool has_scanned;
    int64_t scanned_clock_ns;
    /* The reader's CPU time that some process has been charged for. */
    int64_t charged_ns;
};

static int64_t own_cpu_ns(void)
{
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

/* -1 on failure. */
static int connect_agent(struct watcher *watcher, pid_t pid, int64_t started_ns)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
        return -1;
    collector_adopt_agent(watcher->collector, ends[0], pid, started_ns);
    return ends[1];
}

static void deliver(struct watcher *watcher, struct channel *channel)
{
    while (!channel_flush(channel))
        collector_pump(watcher->collector);
}

/* A forked child runs the code that its parent loaded. */
static int64_t code_loaded_ns(const struct watcher *watcher, const struct tracee *tracee)
{
    for (size_t i = 0; i < watcher->family.members.count; i++) {
        const struct tracee *elder = watcher->family.members.items[i].tracee;
        if (elder && elder->stat.stack_start == tracee->stat.stack_start)
            return elder->stat.start_ns;
    }
    return tracee->stat.start_ns;
}

static void tell_left_out(struct watcher *watcher, struct relative *relative, const char *cause)
{
    if (relative->told)
        return;
    char *text = alloc_format("process %d is left out: %s", relative->pid, cause);
    profile_add_notice(watcher->profile, 0, NOTICE_ERROR, span_of(text));
    free(text);
    relative->told = true;
}

/* For a Python that has no agent. False if it is to be read from outside. */
static bool awaits_agent(struct watcher *watcher, struct relative *relative, int64_t now_ns)
{
    if (!watcher->injector || relative->was_offered_agent)
        return false;
    if (watcher->has_scanned && now_ns < relative->probing_since_ns + AGENT_WAIT_NS)
        return true;
    relative->was_offered_agent = true;
    return injector_begin(watcher->injector, relative->pid);
}

static void probe(struct watcher *watcher, struct relative *relative, int64_t now_ns)
{
    enum remote_verdict verdict;
    struct error refusal;
    relative->probing_since_ns = relative->probing_since_ns ?: now_ns;
    int64_t probed_ns = now_ns - relative->probing_since_ns;
    relative->next_probe_ns = now_ns + number_min(probed_ns / PROBE_PAUSE_SHARE, MAX_PAUSE_NS);
    struct tracee *tracee = tracee_new(relative->pid, &verdict, &refusal);
    if (probed_ns > TARGET_START_UP_NS && verdict == REMOTE_REFUSED)
        tell_left_out(watcher, relative, refusal.message);
    if (probed_ns > TARGET_START_UP_NS && verdict == REMOTE_DENIED &&
        target_seems_python(relative->pid))
        tell_left_out(watcher, relative, "permission denied; use sudo");
    if (!tracee)
        return;
    int fd = thread_table_runs_python(&tracee->table, &tracee->remote) &&
                     !awaits_agent(watcher, relative, now_ns)
                 ? connect_agent(watcher, tracee->copies.pid, code_loaded_ns(watcher, tracee))
                 : -1;
    if (fd < 0) {
        tracee_free(tracee);
        return;
    }
    tracee_announce(tracee, fd, !watcher->has_scanned || relative->was_offered_agent);
    if (!watcher->injector)
        sender_notify(&tracee->sender, NOTICE_WARNING, HINT);
    watcher->next_sweep_ns = number_min(watcher->next_sweep_ns, now_ns + watcher->period_ns);
    deliver(watcher, &tracee->sender.channel);
    collector_drain(watcher->collector);
    relative->tracee = tracee;
}

/* The sum of the members' CPU clocks; 0 if any is unknown. */
static int64_t family_clock_ns(const struct family *family)
{
    int64_t sum_ns = 0;
    for (size_t i = 0; i < family->members.count; i++) {
        const struct tracee *tracee = family->members.items[i].tracee;
        if (!tracee || !tracee->clock_ns)
            return 0;
        sum_ns += tracee->clock_ns;
    }
    return sum_ns;
}

static void scan(struct watcher *watcher, int64_t now_ns)
{
    /* A family that has not run has not forked. */
    int64_t clock_ns = family_clock_ns(&watcher->family);
    if (clock_ns && clock_ns == watcher->scanned_clock_ns)
        return;
    watcher->scanned_clock_ns = clock_ns;
    int64_t before_ns = own_cpu_ns();
    family_scan(&watcher->family);
    int64_t pause_ns = number_min((own_cpu_ns() - before_ns) * SCAN_COST_LIMIT, MAX_PAUSE_NS);
    watcher->next_scan_ns =
        now_ns + number_max(pause_ns, watcher->injector ? AGENT_WAIT_NS : MIN_SCAN_PAUSE_NS);
    bool goes_on = false;
    for (size_t i = 0; i < watcher->family.members.count; i++) {
        struct relative *relative = &watcher->family.members.items[i];
        if (relative->ended)
            continue;
        bool has_agent = watcher->injector && injector_covers(watcher->injector, relative->pid);
        relative->was_offered_agent |= has_agent;
        if (!relative->tracee && !has_agent && now_ns >= relative->next_probe_ns)
            probe(watcher, relative, now_ns);
        goes_on |= relative->pid == watcher->root || relative->tracee || has_agent ||
                   now_ns - relative->probing_since_ns < TARGET_START_UP_NS;
    }
    watcher->has_scanned = true;
    if (!goes_on)
        channel_close(&watcher->presence);
}

/* False if a process has ended. */
static bool sweep(struct watcher *watcher, int64_t now_ns)
{
    bool all_there = true;
    int64_t before_ns = own_cpu_ns();
    int64_t due_ns = INT64_MAX;
    for (size_t i = 0; i < watcher->family.members.count; i++) {
        struct tracee *tracee = watcher->family.members.items[i].tracee;
        all_there &= !tracee || sweep_tracee(tracee);
        due_ns = tracee ? number_min(due_ns, sweep_due_ns(tracee)) : due_ns;
    }
    watcher->sweep_cost_ns += (own_cpu_ns() - before_ns - watcher->sweep_cost_ns) / 8;
    watcher->interval_ns = number_max(
        watcher->period_ns, number_min(watcher->sweep_cost_ns * SWEEP_COST_LIMIT, MAX_PAUSE_NS));
    /* Uneven, so that a program with a steady beat cannot fall into step. */
    int64_t jitter_ns = (int64_t)(hash_word(now_ns) % (uint64_t)(watcher->interval_ns / 2));
    if (due_ns == INT64_MAX)
        due_ns = watcher->injector ? watcher->next_scan_ns : 0;
    watcher->next_sweep_ns = number_max(now_ns + watcher->interval_ns * 3 / 4, due_ns) + jitter_ns;
    return all_there;
}

static void report(struct watcher *watcher)
{
    for (size_t i = 0; i < watcher->family.members.count; i++) {
        struct relative *relative = &watcher->family.members.items[i];
        struct tracee *tracee = relative->tracee;
        if (!tracee)
            continue;
        int64_t cost_ns = own_cpu_ns() - watcher->charged_ns;
        watcher->charged_ns += cost_ns;
        tracee->status.overhead_ns += cost_ns;
        tracee->status.rate_hz = NS_PER_S / watcher->interval_ns;
        tracee->status.flags &= ~(uint64_t)STATUS_RATE_LOWERED;
        if (watcher->interval_ns > 2 * watcher->period_ns)
            tracee->status.flags |= STATUS_RATE_LOWERED;
        bool alive = tracee_report(tracee);
        deliver(watcher, &tracee->sender.channel);
        if (!alive) {
            tracee_free(tracee);
            *relative = (struct relative){.pid = relative->pid, .ended = relative->ended};
        }
    }
}

static void open_watcher(struct watcher *watcher, pid_t root, struct reader_settings settings)
{
    watcher->root = root;
    family_open(&watcher->family, root);
    if (settings.injects)
        watcher->injector = injector_new(
            &(struct injector_setup){watcher->profile, watcher->collector, &watcher->family,
                                     settings.agent, settings.patience_ns});
    channel_open(&watcher->presence, connect_agent(watcher, getpid(), 0), -1);
    channel_greet(&watcher->presence, ROLE_AGENT);
    channel_flush(&watcher->presence);
    scan(watcher, clock_now());
    watcher->charged_ns = own_cpu_ns();
}

/* The collector has work at each of its ticks and whenever a viewer speaks, and is brought up to
 * date before it does any. */
static void watch(struct watcher *watcher, int lifeline)
{
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    struct pollfd waits[] = {
        {.fd = collector_fd(watcher->collector), .events = POLLIN},
        {.fd = lifeline, .events = POLLIN},
        {.fd = os_signals_take(-1, &ending), .events = POLLIN},
        {.fd = watcher->injector ? injector_fd(watcher->injector) : -1, .events = POLLIN}};
    while (!waits[1].revents && !waits[2].revents) {
        int64_t now_ns = clock_now();
        /* One that has been refused is read from the next scan on. */
        if (watcher->injector && injector_tend(watcher->injector))
            watcher->next_scan_ns = watcher->scanned_clock_ns = 0;
        bool has_news = now_ns >= watcher->next_sweep_ns && !sweep(watcher, now_ns);
        if (now_ns >= watcher->next_scan_ns)
            scan(watcher, now_ns);
        if (has_news || waits[0].revents) {
            report(watcher);
            collector_pump(watcher->collector);
            /* Or what one pump leaves of many reports would call for more at once. */
            collector_drain(watcher->collector);
        }
        bool nudges = watcher->injector && injector_is_waiting(watcher->injector);
        struct timespec pause = clock_timespec(number_within(
            watcher->next_sweep_ns - clock_now(), 0, nudges ? NUDGE_PAUSE_NS : INT64_MAX));
        ppoll(waits, COUNT_OF(waits), &pause, NULL);
    }
}

static _Noreturn void run(pid_t root, struct reader_settings settings, struct profile *profile,
                          struct listener *listener, int lifeline)
{
    descriptors_keep_only((int[]){listener->fd, lifeline}, 2);
    int rate_hz = settings.agent.rate_hz ?: RATE_DEFAULT_HZ;
    struct watcher watcher = {.profile = profile,
                              .collector = collector_new(profile, listener),
                              .period_ns = NS_PER_S / rate_hz,
                              .interval_ns = NS_PER_S / rate_hz};
    open_watcher(&watcher, root, settings);
    (void)send(lifeline, "", 1, MSG_NOSIGNAL);
    watch(&watcher, lifeline);
    if (watcher.injector)
        injector_free(watcher.injector);
    collector_free(watcher.collector);
    _exit(0);
}

bool reader_start(struct reader *reader, pid_t root, struct reader_settings settings,
                  struct profile *profile, struct error *error)
{
    struct listener listener;
    int ends[2];
    pid_t pid = -1;
    if (socket_listen(&listener, NULL, error) != LISTEN_OK)
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        (pid = daemon_fork(TITLE)) < 0) {
        error_set(error, "cannot start a process: %m; check `ulimit -u` and `ulimit -n`");
        socket_remove(&listener);
        return false;
    }
    if (pid == 0)
        run(root, settings, profile, &listener, ends[1]);
    close(ends[1]);
    *reader = (struct reader){pid, ends[0], alloc_text(span_of(listener.path))};
    socket_abandon(&listener);
    poll(&(struct pollfd){.fd = reader->lifeline, .events = POLLIN}, 1, -1);
    return true;
}

void reader_stop(struct reader *reader)
{
    close(reader->lifeline);
    kill(reader->pid, SIGCONT);
    waitpid(reader->pid, NULL, 0);
    free(reader->socket);
}
