#include "outside/thread_table.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "os/thread.h"
#include "python/frame.h"

/* Between whole listings while the count of threads is right, and more for each thread. */
#define LISTING_PAUSE_NS NS_PER_S
#define LISTING_PAUSE_EACH_NS (5 * NS_PER_MS)
/* New threads are listed last, and are first looked for after all but so many of the known ones. */
#define RELISTED_THREADS 32
/* A search reads every thread state, which is wasted on a thread that never runs Python. */
#define MAX_SEARCH_PAUSE_NS NS_PER_S
#define SEARCH_PAUSE_SHARE 4
/* New states come first. To go on past so many known ones is rationed, at this pause for each. */
#define SHALLOW_SEARCH_STATES 64
#define DEEP_SEARCH_PAUSE_NS (500 * NS_PER_US)

void thread_table_open(struct thread_table *table, pid_t pid)
{
    *table = (struct thread_table){.pid = pid,
                                   .directory = os_source_open(pid, 0, OS_SOURCE_THREAD_COUNT),
                                   .in_other_namespace = !os_process_shares_ids(pid)};
}

static void close_if_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

static void drop(struct thread_table *table, struct outside_thread *thread)
{
    map_set(&table->by_tid, thread->tid, 0);
    map_set(&table->by_own_tid, thread->own_tid, 0);
    close_if_open(thread->clocks_fd);
    close_if_open(thread->syscall_fd);
    free(thread);
}

void thread_table_close(struct thread_table *table)
{
    for (size_t i = 0; i < table->threads.count; i++)
        drop(table, table->threads.items[i]);
    free(table->threads.items);
    map_free(&table->by_tid);
    map_free(&table->by_own_tid);
    map_free(&table->waited_in);
    close_if_open(table->directory);
}

static void add(struct thread_table *table, pid_t tid, int64_t now_ns)
{
    int64_t own_tid = table->in_other_namespace ? os_inner_id(table->pid, tid) : tid;
    struct outside_thread *thread = alloc_zeroed(1, sizeof *thread);
    *thread = (struct outside_thread){.tid = tid,
                                      .own_tid = own_tid > 0 ? (pid_t)own_tid : tid,
                                      .account.thread = THREAD_SHORT_LIVED,
                                      .clocks_fd = -1,
                                      .syscall_fd = -1,
                                      .was_there = !table->listed_ns,
                                      .found_ns = now_ns};
    ARRAY_PUSH(table->threads, thread);
    map_set(&table->by_tid, thread->tid, (intptr_t)thread);
    map_set(&table->by_own_tid, thread->own_tid, (intptr_t)thread);
}

static void drop_ended(struct thread_table *table)
{
    size_t before = table->threads.count;
    table->threads.count = 0;
    for (size_t i = 0; i < before; i++) {
        struct outside_thread *thread = table->threads.items[i];
        if (thread->ended)
            drop(table, thread);
        else
            table->threads.items[table->threads.count++] = thread;
    }
    table->has_ended = false;
}

static bool is_complete(const struct thread_table *table)
{
    return os_thread_count(table->pid, table->directory) == table->threads.count;
}

static void list(struct thread_table *table, size_t skipped, int64_t now_ns)
{
    struct pids tids = {0};
    os_list_threads(table->pid, skipped, &tids);
    for (size_t i = 0; !skipped && i < table->threads.count; i++)
        table->threads.items[i]->is_missing = true;
    for (size_t i = 0; i < tids.count; i++) {
        struct outside_thread *thread = thread_table_find(table, tids.items[i]);
        if (thread)
            thread->is_missing = false;
        else
            add(table, tids.items[i], now_ns);
    }
    free(tids.items);
}

void thread_table_update(struct thread_table *table, int64_t now_ns)
{
    if (table->has_ended)
        drop_ended(table);
    size_t count = table->threads.count;
    if (now_ns - table->listed_ns < LISTING_PAUSE_NS + (int64_t)count * LISTING_PAUSE_EACH_NS) {
        if (count > RELISTED_THREADS && !is_complete(table))
            list(table, count - RELISTED_THREADS, now_ns);
        if (is_complete(table))
            return;
    }
    list(table, 0, now_ns);
    table->listed_ns = now_ns;
}

static bool may_keep(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd < limit.rlim_cur / 2;
}

/* Opening costs several times more than reading, so files stay open while descriptors last. */
static int open_source(const struct thread_table *table, pid_t tid, enum os_source source, int kept)
{
    return kept >= 0 ? kept : os_source_open(table->pid, tid, source);
}

static void keep_or_close(int fd, int *kept)
{
    if (fd != *kept && may_keep(fd))
        *kept = fd;
    else if (fd != *kept)
        close(fd);
}

bool thread_table_read_clocks(const struct thread_table *table, struct outside_thread *thread,
                              struct thread_clocks *clocks)
{
    struct os_schedule schedule;
    int fd = open_source(table, thread->tid, OS_SOURCE_SCHEDULE, thread->clocks_fd);
    os_thread_schedule(table->pid, thread->tid, fd, &schedule);
    keep_or_close(fd, &thread->clocks_fd);
    *clocks = (struct thread_clocks){schedule.cpu_ns, schedule.runnable_ns, schedule.slices};
    if (clocks->slices)
        return true;
    /* A kernel may be built without those counts; then the thread always seems to have moved. */
    struct os_stat stat;
    if (!os_stat(table->pid, thread->tid, &stat))
        return false;
    *clocks = (struct thread_clocks){stat.user_ns + stat.system_ns, 0, 0};
    return true;
}

enum thread_state thread_table_read_wait(const struct thread_table *table,
                                         struct outside_thread *thread, struct py_extent gil)
{
    struct os_wait wait;
    int fd = open_source(table, thread->tid, OS_SOURCE_WAIT, thread->syscall_fd);
    bool known = os_thread_wait(table->pid, thread->tid, fd, &wait);
    keep_or_close(fd, &thread->syscall_fd);
    if (known)
        return os_wait_kind(wait, gil.address, gil.size);
    enum os_state state = os_thread_state(table->pid, thread->tid);
    return state == OS_UNKNOWN || state == OS_RUNNING
               ? THREAD_RUNNING
               : os_thread_guess_wait(table->pid, thread->tid);
}

static struct outside_thread *owner_of(const struct thread_table *table, struct remote *remote,
                                       uintptr_t state)
{
    return (struct outside_thread *)map_get(&table->by_own_tid, remote_thread_id(remote, state));
}

static bool has_frames(const struct outside_thread *thread, struct py_reader *reader)
{
    uintptr_t state = thread->state_address;
    return py_word(reader, state, reader->runtime->at.thread_handle) == thread->handle &&
           py_current_frame(reader, state);
}

/* Every new thread met on the way is spared a search of its own. */
static uintptr_t search_states(struct thread_table *table, struct outside_thread *thread,
                               struct remote *remote, int64_t now_ns, bool *put_off)
{
    struct py_reader *reader = &remote->cache.reader;
    struct py_thread_cursor cursor = {0};
    uintptr_t found = 0;
    int64_t known = 0;
    bool may_go_deep = now_ns >= table->next_deep_search_ns;
    for (uintptr_t state; !*put_off && (state = py_next_thread(reader, &cursor));) {
        struct outside_thread *owner =
            py_current_frame(reader, state) ? owner_of(table, remote, state) : NULL;
        if (!owner)
            continue;
        if (owner->state_address && (owner != thread || found)) {
            if (found)
                break;
            *put_off = ++known > SHALLOW_SEARCH_STATES && !may_go_deep;
            continue;
        }
        owner->state_address = state;
        owner->handle = py_word(reader, state, reader->runtime->at.thread_handle);
        found = owner == thread ? state : found;
    }
    if (known > SHALLOW_SEARCH_STATES && may_go_deep)
        table->next_deep_search_ns = now_ns + known * DEEP_SEARCH_PAUSE_NS;
    return found;
}

uintptr_t thread_table_find_state(struct thread_table *table, struct outside_thread *thread,
                                  struct remote *remote, int64_t now_ns, bool *put_off)
{
    *put_off = false;
    if (has_frames(thread, &remote->cache.reader))
        return thread->state_address;
    *put_off = now_ns < thread->next_search_ns;
    if (*put_off)
        return 0;
    uintptr_t state = search_states(table, thread, remote, now_ns, put_off);
    if (!thread->state_address)
        thread->next_search_ns =
            now_ns +
            number_min((now_ns - thread->found_ns) / SEARCH_PAUSE_SHARE, MAX_SEARCH_PAUSE_NS);
    return state;
}

bool thread_table_runs_python(struct thread_table *table, struct remote *remote)
{
    struct py_reader *reader = remote_begin(remote);
    struct py_thread_cursor cursor = {0};
    thread_table_update(table, clock_now());
    for (uintptr_t state; (state = py_next_thread(reader, &cursor));)
        if (owner_of(table, remote, state))
            return true;
    return false;
}
