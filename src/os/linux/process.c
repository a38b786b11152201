#include "os/process.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "os/linux/parse.h"
#include "os/linux/procfs.h"

static const char *const place_names[] = {
    [OS_EXECUTABLE] = "exe",
    [OS_DIRECTORY] = "cwd",
    [OS_ROOT] = "root",
};

bool os_stat(pid_t pid, pid_t tid, struct os_stat *stat)
{
    char text[1024];
    struct stat_fields fields;
    proc_read(pid, tid, "stat", text, sizeof text);
    if (!parse_stat(text, &fields))
        return false;
    int64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
    int64_t start_ticks = (int64_t)parse_stat_number(&fields, STAT_START_TICKS);
    int64_t age_ns = clock_read(CLOCK_BOOTTIME) - (start_ticks + 1) * tick_ns;
    *stat = (struct os_stat){
        .state = fields.state,
        .parent = (pid_t)parse_stat_number(&fields, STAT_PARENT),
        .user_ns = (int64_t)parse_stat_number(&fields, STAT_USER_TICKS) * tick_ns,
        .system_ns = (int64_t)parse_stat_number(&fields, STAT_SYSTEM_TICKS) * tick_ns,
        .resident_bytes = (int64_t)parse_stat_number(&fields, STAT_RESIDENT_PAGES) * getpagesize(),
        .start_ns = clock_now() - age_ns,
        .start_ticks = start_ticks,
        .stack_start = parse_stat_number(&fields, STAT_STACK_START),
    };
    return true;
}

const char *os_name(pid_t pid, pid_t tid, char *name, size_t capacity)
{
    proc_read(pid, tid, "comm", name, capacity);
    name[strcspn(name, "\n")] = '\0';
    return name;
}

size_t os_command(pid_t pid, pid_t tid, char *words, size_t capacity)
{
    return proc_read(pid, tid, "cmdline", words, capacity);
}

static int64_t status_number(pid_t pid, pid_t tid, const char *label)
{
    char status[PROC_STATUS_SIZE];
    proc_read(pid, tid, "status", status, sizeof status);
    return parse_status_number(status, label);
}

pid_t os_inner_id(pid_t pid, pid_t tid)
{
    return (pid_t)status_number(pid, tid, "NSpid");
}

bool os_process_shares_ids(pid_t pid)
{
    return proc_is_shared(pid, "ns/pid") == 1;
}

pid_t os_process_of_thread(pid_t tid)
{
    return (pid_t)status_number(tid, 0, "Tgid");
}

uid_t os_process_user(pid_t pid)
{
    return (uid_t)status_number(pid, 0, "Uid");
}

bool os_process_is_ours(pid_t pid)
{
    return os_process_user(pid) == geteuid();
}

bool os_process_runs(pid_t pid)
{
    char target[2];
    return proc_link(pid, 0, "exe", target, sizeof target);
}

struct variable_search {
    const char *name;
    char *value;
    bool found;
};

static void take_variable(void *context, const char *entry)
{
    struct variable_search *search = context;
    size_t name_size = strlen(search->name);
    if (search->found || strncmp(entry, search->name, name_size) != 0 || entry[name_size] != '=')
        return;
    const char *value = entry + name_size + 1;
    size_t size = strlen(value) + 1;
    search->found = size <= PATH_MAX;
    if (search->found)
        memcpy(search->value, value, size);
}

bool os_process_variable(pid_t pid, const char *name, char value[PATH_MAX])
{
    struct variable_search search = {name, value, false};
    value[0] = '\0';
    proc_each_piece(proc_open(pid, 0, "environ"), '\0', take_variable, &search);
    return search.found;
}

size_t os_place_name(pid_t pid, enum os_place place, char name[PATH_MAX])
{
    return proc_link(pid, 0, place_names[place], name, PATH_MAX);
}

const char *os_place_path(pid_t pid, enum os_place place, char path[OS_PATH_SIZE])
{
    return proc_path(path, pid, 0, place_names[place]);
}

void os_each_process(os_number_visitor *visit, void *context)
{
    proc_each_number(open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC), visit, context);
}

pid_t os_newest_pid(void)
{
    char text[128];
    proc_read_path("/proc/loadavg", text, sizeof text);
    return parse_loadavg_newest_pid(text);
}
