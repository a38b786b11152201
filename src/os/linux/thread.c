#include "os/thread.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/linux/parse.h"
#include "os/linux/procfs.h"

/* "." and "..", which count among a directory's links and its positions. */
#define OWN_ENTRIES 2

int os_source_open(pid_t pid, pid_t tid, enum os_source source)
{
    static const char *const names[] = {
        [OS_SOURCE_WAIT] = "syscall",
        [OS_SOURCE_SCHEDULE] = "schedstat",
        [OS_SOURCE_RESIDENT] = "statm",
        [OS_SOURCE_THREAD_COUNT] = "task",
    };
    return proc_open(pid, tid, names[source]);
}

size_t os_thread_count(pid_t pid, int opened)
{
    char path[OS_PATH_SIZE];
    struct stat directory;
    int failed =
        opened >= 0 ? fstat(opened, &directory) : stat(proc_path(path, pid, 0, "task"), &directory);
    return failed || directory.st_nlink < OWN_ENTRIES ? 0 : directory.st_nlink - OWN_ENTRIES;
}

void os_each_thread(pid_t pid, size_t skipped, os_number_visitor *visit, void *context)
{
    int directory = proc_open(pid, 0, "task");
    if (directory >= 0 && skipped)
        lseek(directory, (off_t)skipped + OWN_ENTRIES, SEEK_SET);
    proc_each_number(directory, visit, context);
}

enum os_state os_thread_state(pid_t pid, pid_t tid)
{
    char text[512];
    struct stat_fields fields;
    proc_read(pid, tid, "stat", text, sizeof text);
    return parse_stat(text, &fields) ? fields.state : OS_UNKNOWN;
}

struct live_search {
    pid_t pid, found;
};

static void take_if_live(void *context, int tid)
{
    struct live_search *search = context;
    enum os_state state = search->found ? OS_UNKNOWN : os_thread_state(search->pid, tid);
    if (state != OS_UNKNOWN && state != OS_ENDED)
        search->found = tid;
}

pid_t os_live_thread(pid_t pid)
{
    struct live_search search = {pid, 0};
    take_if_live(&search, pid);
    if (!search.found)
        os_each_thread(pid, 0, take_if_live, &search);
    return search.found;
}

bool os_thread_schedule(pid_t pid, pid_t tid, int opened, struct os_schedule *schedule)
{
    char text[128];
    bool known = proc_reread(pid, tid, "schedstat", opened, text, sizeof text);
    *schedule = parse_schedstat(text);
    return known;
}

struct os_switches os_thread_switches(pid_t pid, pid_t tid)
{
    char status[PROC_STATUS_SIZE];
    proc_read(pid, tid, "status", status, sizeof status);
    return (struct os_switches){parse_status_number(status, "voluntary_ctxt_switches"),
                                parse_status_number(status, "nonvoluntary_ctxt_switches")};
}

bool os_thread_wait(pid_t pid, pid_t tid, int opened, struct os_wait *wait)
{
    char text[256];
    if (!proc_reread(pid, tid, "syscall", opened, text, sizeof text))
        return false;
    *wait = parse_syscall(text);
    return true;
}

enum thread_state os_thread_guess_wait(pid_t pid, pid_t tid)
{
    char text[256];
    proc_read(pid, tid, "wchan", text, sizeof text);
    return parse_wchan(text);
}

bool os_thread_takes_signal(pid_t pid, pid_t tid, int number)
{
    char status[PROC_STATUS_SIZE];
    proc_read(pid, tid, "status", status, sizeof status);
    const char *mask = strstr(status, "\nSigBlk:");
    if (!mask)
        return false;
    mask += strlen("\nSigBlk:");
    return !(parse_number(&mask, 16) >> (number - 1) & 1);
}

int os_thread_filters(pid_t pid, pid_t tid)
{
    char status[PROC_STATUS_SIZE];
    proc_read(pid, tid, "status", status, sizeof status);
    int64_t count = parse_status_number(status, "Seccomp_filters");
    return count > 0 ? (int)count : parse_status_number(status, "Seccomp") > 0;
}
