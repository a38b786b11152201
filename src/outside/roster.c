#include "outside/roster.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "python/frame.h"
#include "python/task_wait.h"

#define LISTING_PAUSE_NS NS_PER_S
/* A search reads every thread state, which is wasted on a thread that never runs Python. */
#define MAX_SEARCH_PAUSE_NS NS_PER_S
#define SEARCH_PAUSE_SHARE 4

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

void roster_update(struct roster *roster, int64_t now_ns)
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
    /* The directory has a link for each thread, and two of its own. */
    struct stat status;
    if (fstat(roster->directory, &status) == 0 && status.st_nlink == roster->threads.count + 2 &&
        now_ns - roster->listed_ns < LISTING_PAUSE_NS)
        return;
    struct pids tids = {0};
    proc_list_threads(roster->pid, &tids);
    for (size_t i = 0; i < tids.count; i++)
        if (!map_get(&roster->by_tid, tids.items[i]))
            add(roster, tids.items[i], now_ns);
    free(tids.items);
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

uintptr_t roster_find_state(struct roster *roster, struct outside_thread *thread,
                            struct remote *remote, int64_t now_ns)
{
    struct py_reader *reader = &remote->cache.reader;
    if (has_frames(thread, reader))
        return thread->state_address;
    if (now_ns < thread->next_search_ns)
        return 0;
    /* Every thread met on the way is spared a search of its own. */
    struct py_thread_cursor cursor = {0};
    for (uintptr_t state; (state = py_next_thread(reader, &cursor));) {
        struct outside_thread *owner =
            py_current_frame(reader, state) ? owner_of(roster, remote, state) : NULL;
        if (!owner || (owner != thread && owner->state_address))
            continue;
        owner->state_address = state;
        owner->handle = py_word(reader, state, reader->runtime->at.thread_handle);
        if (owner == thread)
            return state;
    }
    if (!thread->state_address)
        thread->next_search_ns =
            now_ns +
            number_min((now_ns - thread->found_ns) / SEARCH_PAUSE_SHARE, MAX_SEARCH_PAUSE_NS);
    return 0;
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
