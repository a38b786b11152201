#include "outside/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

#define PATH_SIZE 96
#define WORDS_MAX_SIZE ((size_t)1 << 20)

/* As proc(5) numbers them. */
enum stat_field {
    STAT_PARENT = 4,
    STAT_USER = 14,
    STAT_SYSTEM = 15,
    STAT_START = 22,
    STAT_RESIDENT = 24,
    STAT_STACK = 28,
};

static const char *path_of(char path[PATH_SIZE], pid_t pid, pid_t tid, const char *name)
{
    if (tid)
        (void)snprintf(path, PATH_SIZE, "/proc/%d/task/%d/%s", pid, tid, name);
    else
        (void)snprintf(path, PATH_SIZE, "/proc/%d/%s", pid, name);
    return path;
}

int proc_open(pid_t pid, pid_t tid, const char *name)
{
    char path[PATH_SIZE];
    return open(path_of(path, pid, tid, name), O_RDONLY | O_CLOEXEC);
}

size_t proc_reread(int fd, char *text, size_t capacity)
{
    ssize_t got = fd < 0 ? 0 : pread(fd, text, capacity - 1, 0);
    size_t size = got > 0 ? (size_t)got : 0;
    text[size] = '\0';
    return size;
}

size_t proc_read(pid_t pid, pid_t tid, const char *name, char *text, size_t capacity)
{
    int fd = proc_open(pid, tid, name);
    size_t size = proc_reread(fd, text, capacity);
    if (fd >= 0)
        close(fd);
    return size;
}

void proc_words(pid_t pid, const char *name, struct buffer *words)
{
    char *text = alloc_resize(NULL, WORDS_MAX_SIZE, 1);
    size_t size = proc_read(pid, 0, name, text, WORDS_MAX_SIZE);
    /* A process that has set its title leaves padding. */
    while (size && !text[size - 1])
        size--;
    buffer_append(words, (struct span){(uint8_t *)text, size ? size + 1 : 0});
    free(text);
}

void proc_link(pid_t pid, const char *name, char target[PATH_MAX])
{
    char path[PATH_SIZE];
    ssize_t size = readlink(path_of(path, pid, 0, name), target, PATH_MAX - 1);
    target[size > 0 ? size : 0] = '\0';
}

bool proc_stat(pid_t pid, pid_t tid, struct proc_stat *stat)
{
    char text[1024];
    char *at = proc_read(pid, tid, "stat", text, sizeof text) ? strrchr(text, ')') : NULL;
    if (!at || strlen(at) < strlen(") S"))
        return false;
    char state = at[2];
    at += strlen(") S");
    int64_t fields[STAT_STACK + 1] = {0};
    for (size_t i = STAT_PARENT; i < COUNT_OF(fields); i++)
        fields[i] = (int64_t)strtoull(at, &at, 10);
    int64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
    int64_t age_ns = clock_read(CLOCK_BOOTTIME) - (fields[STAT_START] + 1) * tick_ns;
    *stat = (struct proc_stat){.state = state,
                               .parent = (pid_t)fields[STAT_PARENT],
                               .user_ns = fields[STAT_USER] * tick_ns,
                               .system_ns = fields[STAT_SYSTEM] * tick_ns,
                               .resident_bytes = fields[STAT_RESIDENT] * getpagesize(),
                               .start_ns = clock_now() - age_ns,
                               .start_ticks = fields[STAT_START],
                               .stack_start = fields[STAT_STACK]};
    return true;
}

int64_t proc_status_number(const char *status, const char *field)
{
    char label[64];
    (void)snprintf(label, sizeof label, "\n%s:\t", field);
    const char *line = strstr(status, label);
    if (!line)
        return -1;
    line++;
    return strtoll(memrchr(line, '\t', strcspn(line, "\n")), NULL, 10);
}

int64_t proc_status(pid_t pid, pid_t tid, const char *field)
{
    char status[PROC_STATUS_SIZE];
    proc_read(pid, tid, "status", status, sizeof status);
    return proc_status_number(status, field);
}

static void list_numbers(const char *path, size_t skipped, struct pids *pids)
{
    DIR *directory = opendir(path);
    pids->count = 0;
    if (!directory)
        return;
    /* In /proc/PID/task, a position is an index that counts "." and ".." too. */
    if (skipped)
        seekdir(directory, (long)skipped + 2);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            ARRAY_PUSH(*pids, pid);
    }
    closedir(directory);
}

void proc_list_processes(struct pids *pids)
{
    list_numbers("/proc", 0, pids);
}

void proc_list_threads_after(pid_t pid, size_t oldest, struct pids *tids)
{
    char path[PATH_SIZE];
    list_numbers(path_of(path, pid, 0, "task"), oldest, tids);
}

void proc_list_threads(pid_t pid, struct pids *tids)
{
    proc_list_threads_after(pid, 0, tids);
}

static bool is_live(pid_t pid, pid_t tid)
{
    struct proc_stat stat;
    return proc_stat(pid, tid, &stat) && stat.state != 'Z' && stat.state != 'X';
}

pid_t proc_live_thread(pid_t pid)
{
    if (is_live(pid, pid))
        return pid;
    struct pids tids = {0};
    pid_t found = 0;
    proc_list_threads(pid, &tids);
    for (size_t i = 0; !found && i < tids.count; i++)
        found = is_live(pid, tids.items[i]) ? tids.items[i] : 0;
    free(tids.items);
    return found;
}

static char *skip_field(char *at)
{
    at += strcspn(at, " ");
    return at + strspn(at, " ");
}

/* `latest` is the last mapping of the start of a file; it is a module once code of it follows. */
static void take_mapping(char *line, struct proc_module *latest, struct proc_modules *modules)
{
    line[strcspn(line, "\n")] = '\0';
    char *access = skip_field(line), *offset = skip_field(access);
    const char *path = skip_field(skip_field(skip_field(offset)));
    if (path[0] != '/')
        return;
    if (strtoull(offset, NULL, 16) == 0) {
        free(latest->path);
        *latest = (struct proc_module){strtoull(line, NULL, 16), alloc_text(span_of(path))};
    }
    if (access[2] == 'x' && latest->path && strcmp(path, latest->path) == 0) {
        ARRAY_PUSH(*modules, *latest);
        latest->path = NULL;
    }
}

bool proc_modules(pid_t pid, struct proc_modules *modules)
{
    char path[PATH_SIZE], executable[PATH_MAX], *line = NULL;
    *modules = (struct proc_modules){0};
    FILE *maps = fopen(path_of(path, pid, 0, "maps"), "re");
    if (!maps)
        return false;
    struct proc_module latest = {0};
    for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;)
        take_mapping(line, &latest, modules);
    free(latest.path);
    free(line);
    (void)fclose(maps);
    proc_link(pid, "exe", executable);
    for (size_t i = 1; i < modules->count; i++) {
        struct proc_module module = modules->items[i];
        if (strcmp(module.path, executable) == 0) {
            modules->items[i] = modules->items[0];
            modules->items[0] = module;
        }
    }
    return true;
}

void proc_modules_free(struct proc_modules *modules)
{
    for (size_t i = 0; i < modules->count; i++)
        free(modules->items[i].path);
    free(modules->items);
}
