#include "sampler/thread/task_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "sampler/shared/real.h"
#include "sampler/shared/shared.h"

#define PATH_SIZE 64

static const char *path_of(char path[PATH_SIZE], pid_t tid, const char *name)
{
    snprintf(path, PATH_SIZE, "/proc/self/task/%d/%s", tid, name);
    return path;
}

int task_file_open(pid_t tid, const char *name)
{
    char path[PATH_SIZE];
    return open(path_of(path, tid, name), O_RDONLY | O_CLOEXEC);
}

void task_link_read(pid_t tid, const char *name, char *text, size_t capacity)
{
    char path[PATH_SIZE];
    ssize_t size = readlinkat(AT_FDCWD, path_of(path, tid, name), text, capacity - 1);
    text[size < 0 ? 0 : size] = '\0';
}

static size_t read_text(int file, char *text, size_t capacity)
{
    ssize_t size = file < 0 ? 0 : pread(file, text, capacity - 1, 0);
    size = size < 0 ? 0 : size;
    text[size] = '\0';
    return size;
}

size_t task_file_read(pid_t tid, const char *name, char *text, size_t capacity)
{
    int file = task_file_open(tid, name);
    size_t size = read_text(file, text, capacity);
    if (file >= 0)
        close(file);
    return size;
}

/* The thread's own note, or the kernel function's name, which is open to a process that has changed
 * user. Without /proc, any other thread that has not run since the last look is in some I/O. */
static enum thread_state guess_wait(const struct thread *thread, bool has_run)
{
    char text[512];
    const char *after_name =
        task_file_read(thread->tid, "stat", text, sizeof text) ? strrchr(text, ')') : NULL;
    if (after_name && after_name[2] == 'R')
        return THREAD_RUNNING;
    enum thread_state noted = thread->noted_wait;
    if (noted != THREAD_RUNNING)
        return noted;
    if (after_name && !agent.kernel.is_gvisor &&
        task_file_read(thread->tid, "wchan", text, sizeof text))
        return task_wait_in_function(text);
    return !after_name && has_run ? THREAD_RUNNING : THREAD_WAIT_IO;
}

struct task_wait task_wait_of(const struct thread *thread, int opened, bool has_run)
{
    char text[256];
    if (agent.kernel.is_gvisor || (!read_text(opened, text, sizeof text) &&
                                   !task_file_read(thread->tid, "syscall", text, sizeof text)))
        return (struct task_wait){guess_wait(thread, has_run), 0};
    struct range state = agent.interpreter.state;
    return task_wait_parse(text, (struct py_extent){state.start, state.end - state.start});
}

static int64_t second_number(pid_t tid, const char *name, int opened)
{
    char text[128];
    const char *at = text;
    if (!read_text(opened, text, sizeof text) && !task_file_read(tid, name, text, sizeof text))
        return -1;
    task_parse(&at, 10);
    return (int64_t)task_parse(&at, 10);
}

int64_t task_run_delay(pid_t tid, int opened)
{
    return agent.kernel.is_gvisor ? -1 : second_number(tid, "schedstat", opened);
}

int64_t task_resident_bytes(int opened)
{
    int64_t pages = second_number(agent.shared->control.tid, "statm", opened);
    /* The file of a thread that has left shows no memory. */
    if (!pages)
        pages = second_number(agent.shared->control.tid, "statm", -1);
    return pages < 0 ? 0 : pages * getpagesize();
}

int task_count(void)
{
    struct stat directory;
    return stat("/proc/self/task", &directory) == 0 ? (int)directory.st_nlink - 2 : 0;
}

static void visit_numbers(int directory, number_visitor *visit, void *context, int but)
{
    _Alignas(struct dirent64) char entries[4096];
    for (long size; (size = real.syscall(SYS_getdents64, directory, entries, sizeof entries)) > 0;)
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            const char *name = entry->d_name;
            int number = *name == '.' ? but : (int)task_parse(&name, 10);
            if (number != but)
                visit(context, number);
            at += entry->d_reclen;
        }
    close(directory);
}

void task_each(number_visitor *visit, void *context)
{
    int directory = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory >= 0)
        visit_numbers(directory, visit, context, 0);
}

bool task_each_descriptor(pid_t tid, number_visitor *visit, void *context)
{
    int directory = task_file_open(tid, "fd");
    if (directory >= 0)
        visit_numbers(directory, visit, context, directory);
    return directory >= 0;
}
