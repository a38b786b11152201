#include "os/memory.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "os/linux/parse.h"
#include "os/linux/procfs.h"

static int64_t resident_pages(pid_t pid, pid_t tid, int opened)
{
    char text[128];
    return proc_reread(pid, tid, "statm", opened, text, sizeof text)
               ? parse_statm_resident_pages(text)
               : -1;
}

int64_t os_resident_bytes(pid_t pid, pid_t tid, int opened)
{
    /* The file of a thread that has left shows no memory. */
    int64_t pages = resident_pages(pid, tid, opened) ?: resident_pages(pid, tid, -1);
    return pages < 0 ? 0 : pages * getpagesize();
}

bool os_mapping_is_library(const struct os_mapping *mapping)
{
    const char *name = strrchr(mapping->path, '/');
    const char *suffix = name ? strstr(name, ".so") : NULL;
    if (mapping->is_shared || !name)
        return false;
    return mapping->is_code || (suffix && (!suffix[3] || suffix[3] == '.' || suffix[3] == ' ')) ||
           strstr(mapping->path, "/bin/") || strstr(mapping->path, "/locale/");
}

/* qemu-user shows the program's mappings only in the first file, which is empty once the main
 * thread has left. */
static int open_own_mappings(void)
{
    char first;
    int fd = proc_open(OS_SELF, 0, "maps");
    if (fd >= 0 && pread(fd, &first, 1, 0) == 1)
        return fd;
    if (fd >= 0)
        close(fd);
    return proc_open(OS_THIS_THREAD, 0, "maps");
}

struct mapping_visit {
    os_mapping_visitor *visit;
    void *context;
};

static void take_line(void *context, const char *line)
{
    const struct mapping_visit *caller = context;
    struct os_mapping mapping;
    if (parse_mapping(line, &mapping))
        caller->visit(caller->context, &mapping);
}

bool os_each_mapping(pid_t pid, os_mapping_visitor *visit, void *context)
{
    int fd = pid == OS_SELF ? open_own_mappings() : proc_open(pid, 0, "maps");
    return proc_each_piece(fd, '\n', take_line, &(struct mapping_visit){visit, context});
}

int os_memory_open(pid_t pid)
{
    return proc_open(pid, 0, "mem");
}

int os_memory_open_for_writing(pid_t pid)
{
    char path[OS_PATH_SIZE];
    return open(proc_path(path, pid, 0, "mem"), O_WRONLY | O_CLOEXEC);
}
