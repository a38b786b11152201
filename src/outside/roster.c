#include "outside/roster.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "python/frame.h"
#include "python/task_wait.h"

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

void roster_open(struct roster *roster, pid_t pid)
{
    struct stat theirs, own;
    int namespace = proc_open(pid, 0, "ns/pid");
    *roster = (struct roster){.pid = pid, .directory = proc_open(pid, 0, "task")};
    roster->in_other_namespace = namespace < 0 || fstat(namespace, &theirs) != 0 ||
                                 stat("/proc/self/ns/pid", &own) != 0 ||
                                 theirs.st_ino != own.st_ino;
    if (namespace >= 0)
        close(namespace);
}

static void close_if_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

static void drop(struct roster *roster, struct outside_thread *thread)
{
    map_set(&roster->by_tid, thread->tid, 0);
    map_set(&roster->by_own_tid, thread->own_tid, 0);
    close_if_open(thread->clocks_fd);
    close_if_open(thread->syscall_fd);
    free(thread);
}

void roster_close(struct roster *roster)
{
    for (size_t i = 0; i < roster->threads.count; i++)
        drop(roster, roster->threads.items[i]);
    free(roster->threads.items);
    map_free(&roster->by_tid);
    map_free(&roster->by_own_tid);
    map_free(&roster->waited_in);
    close_if_open(roster->directory);
}

static void add(struct roster *roster, pid_t tid, int64_t now_ns)
{
    int64_t own_tid = roster->in_other_namespace ? proc_status(roster->pid, tid, "NSpid") : tid;
    struct outside_thread *thread = alloc_zeroed(1, sizeof *thread);
    *thread = (struct outside_thread){.tid = tid,
                                      .own_tid = own_tid > 0 ? (pid_t)own_tid : tid,
                                      .id = THREAD_SHORT_LIVED,
                                      .clocks_fd = -1,
                                      .syscall_fd = -1,
                                      .was_there = !roster->listed_ns,
                                      .found_ns = now_ns};
    ARRAY_PUSH(roster->threads, thread);
    map_set(&roster->by_tid, thread->tid, (intptr_t)thread);
    map_set(&roster->by_own_tid, thread->own_tid, (intptr_t)thread);
}

static void drop_ended(struct roster *roster)
{
    size_t before = roster->threads.count;
    roster->threads.count = 0;
    for (size_t i = 0; i < before; i++) {
        struct outside_thread *thread = roster->threads.items[i];
        if (thread->ended)
            drop(roster, thread);
        else
            roster->threads.items[roster->threads.count++] = thread;
    }
    roster->has_ended = false;
}

/* The directory has a link for each thread, and two of its own. */
static bool is_complete(const struct roster *roster)
{
    struct stat status;
    return fstat(roster->directory, &status) == 0 && status.st_nlink == roster->threads.count + 2;
}

static void list(struct roster *roster, size_t skipped, int64_t now_ns)
{
    struct pids tids = {0};
    proc_list_threads_after(roster->pid, skipped, &tids);
    for (size_t i = 0; !skipped && i < roster->threads.count; i++)
        roster->threads.items[i]->is_missing = true;
    for (size_t i = 0; i < tids.count; i++) {
        struct outside_thread *thread = roster_find(roster, tids.items[i]);
        if (thread)
            thread->is_missing = false;
        else
            add(roster, tids.items[i], now_ns);
    }
    free(tids.items);
}

void roster_update(struct roster *roster, int64_t now_ns)
{
    if (roster->has_ended)
        drop_ended(roster);
    size_t count = roster->threads.count;
    if (now_ns - roster->listed_ns < LISTING_PAUSE_NS + (int64_t)count * LISTING_PAUSE_EACH_NS) {
        if (count > RELISTED_THREADS && !is_complete(roster))
            list(roster, count - RELISTED_THREADS, now_ns);
        if (is_complete(roster))
            return;
    }
    list(roster, 0, now_ns);
    roster->listed_ns = now_ns;
}

static bool may_keep(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd < limit.rlim_cur / 2;
}

/* Opening costs several times more than reading, so files stay open while descriptors last. */
static size_t read_kept(const struct roster *roster, pid_t tid, const char *name, int *kept,
                        char *text, size_t capacity)
{
    int fd = *kept >= 0 ? *kept : proc_open(roster->pid, tid, name);
    size_t size = proc_reread(fd, text, capacity);
    if (fd != *kept && may_keep(fd))
        *kept = fd;
    else if (fd != *kept)
        close(fd);
    return size;
}

bool roster_read_clocks(const struct roster *roster, struct outside_thread *thread,
                        struct thread_clocks *clocks)
{
    char text[96];
    const char *at = text;
    read_kept(roster, thread->tid, "schedstat", &thread->clocks_fd, text, sizeof text);
    clocks->cpu_ns = (int64_t)task_parse(&at, 10);
    clocks->runnable_ns = (int64_t)task_parse(&at, 10);
    clocks->slices = (int64_t)task_parse(&at, 10);
    if (clocks->slices)
        return true;
    /* A kernel may be built without those counts; then the thread always seems to have moved. */
    struct proc_stat stat;
    if (!proc_stat(roster->pid, thread->tid, &stat))
        return false;
    *clocks = (struct thread_clocks){stat.user_ns + stat.system_ns, 0, 0};
    return true;
}

enum thread_state roster_read_wait(const struct roster *roster, struct outside_thread *thread,
                                   struct py_extent gil)
{
    char text[256];
    if (read_kept(roster, thread->tid, "syscall", &thread->syscall_fd, text, sizeof text))
        return task_wait_parse(text, gil).state;
    struct proc_stat stat;
    if (!proc_stat(roster->pid, thread->tid, &stat) || stat.state == 'R')
        return THREAD_RUNNING;
    proc_read(roster->pid, thread->tid, "wchan", text, sizeof text);
    return task_wait_in_function(text);
}

static struct outside_thread *owner_of(const struct roster *roster, struct remote *remote,
                                       uintptr_t state)
{
    return (struct outside_thread *)map_get(&roster->by_own_tid, remote_thread_id(remote, state));
}

static bool has_frames(const struct outside_thread *thread, struct py_reader *reader)
{
    uintptr_t state = thread->state_address;
    return py_word(reader, state, reader->runtime->at.thread_handle) == thread->handle &&
           py_current_frame(reader, state);
}

/* Every new thread met on the way is spared a search of its own. */
static uintptr_t search_states(struct roster *roster, struct outside_thread *thread,
                               struct remote *remote, int64_t now_ns, bool *put_off)
{
    struct py_reader *reader = &remote->cache.reader;
    struct py_thread_cursor cursor = {0};
    uintptr_t found = 0;
    int64_t known = 0;
    bool may_go_deep = now_ns >= roster->next_deep_search_ns;
    for (uintptr_t state; !*put_off && (state = py_next_thread(reader, &cursor));) {
        struct outside_thread *owner =
            py_current_frame(reader, state) ? owner_of(roster, remote, state) : NULL;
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
        roster->next_deep_search_ns = now_ns + known * DEEP_SEARCH_PAUSE_NS;
    return found;
}

uintptr_t roster_find_state(struct roster *roster, struct outside_thread *thread,
                            struct remote *remote, int64_t now_ns, bool *put_off)
{
    *put_off = false;
    if (has_frames(thread, &remote->cache.reader))
        return thread->state_address;
    *put_off = now_ns < thread->next_search_ns;
    if (*put_off)
        return 0;
    uintptr_t state = search_states(roster, thread, remote, now_ns, put_off);
    if (!thread->state_address)
        thread->next_search_ns =
            now_ns +
            number_min((now_ns - thread->found_ns) / SEARCH_PAUSE_SHARE, MAX_SEARCH_PAUSE_NS);
    return state;
}

bool roster_runs_python(struct roster *roster, struct remote *remote)
{
    struct py_reader *reader = remote_begin(remote);
    struct py_thread_cursor cursor = {0};
    roster_update(roster, clock_now());
    for (uintptr_t state; (state = py_next_thread(reader, &cursor));)
        if (owner_of(roster, remote, state))
            return true;
    return false;
}
