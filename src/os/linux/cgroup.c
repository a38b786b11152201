#include "os/cgroup.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "os/linux/parse.h"
#include "os/linux/procfs.h"

#define FILE_NAME_SIZE 32

static const char *path_of(const struct os_cgroup *cgroup, const char *name,
                           char path[PATH_MAX + FILE_NAME_SIZE])
{
    path[0] = '\0';
    if (cgroup->directory[0])
        snprintf(path, PATH_MAX + FILE_NAME_SIZE, "%s/%s", cgroup->directory, name);
    return path;
}

static const char *read_file(const struct os_cgroup *cgroup, const char *name, char *text,
                             size_t capacity)
{
    char path[PATH_MAX + FILE_NAME_SIZE];
    proc_read_path(path_of(cgroup, name, path), text, capacity);
    return text;
}

static int64_t read_bytes(const struct os_cgroup *cgroup, const char *name)
{
    char text[32];
    return parse_cgroup_bytes(read_file(cgroup, name, text, sizeof text));
}

static bool go_to_parent(struct os_cgroup *cgroup)
{
    char *slash = strrchr(cgroup->directory + cgroup->mount_size, '/');
    if (slash)
        *slash = '\0';
    return slash != NULL;
}

static const char *usage_name(const struct os_cgroup *cgroup)
{
    return cgroup->is_version_2 ? "memory.current" : "memory.usage_in_bytes";
}

struct mount_search {
    const char *path;
    struct os_cgroup *cgroup;
};

/* A later mount may cover an earlier one, so the last that fits is taken. */
static void take_mount(void *context, const char *line)
{
    struct mount_search *search = context;
    parse_cgroup_mount(line, search->path, search->cgroup);
}

bool os_cgroup_find(pid_t pid, struct os_cgroup *cgroup)
{
    char text[4 * PATH_MAX], path[PATH_MAX + FILE_NAME_SIZE];
    *cgroup = (struct os_cgroup){0};
    proc_read(pid, 0, "cgroup", text, sizeof text);
    if (!parse_cgroup_path(text, path, &cgroup->is_version_2))
        return false;
    proc_each_piece(proc_open(OS_SELF, 0, "mountinfo"), '\n', take_mount,
                    &(struct mount_search){path, cgroup});
    /* In version 2, a cgroup without the memory controller is counted in an ancestor. */
    while (access(path_of(cgroup, usage_name(cgroup), path), F_OK) != 0)
        if (!cgroup->is_version_2 || !go_to_parent(cgroup)) {
            *cgroup = (struct os_cgroup){0};
            return false;
        }
    return true;
}

int64_t os_cgroup_limit(const struct os_cgroup *cgroup, struct os_cgroup *holder)
{
    struct os_cgroup at = *cgroup, lowest = at;
    int64_t limit = 0;
    do {
        int64_t own = read_bytes(&at, at.is_version_2 ? "memory.max" : "memory.limit_in_bytes");
        if (own && (!limit || own <= limit)) {
            limit = own;
            lowest = at;
        }
    } while (go_to_parent(&at));
    /* Version 1 also tells of the ancestors that a container cannot see. */
    if (!at.is_version_2) {
        char text[4096];
        read_file(&at, "memory.stat", text, sizeof text);
        int64_t above = parse_cgroup_bytes(parse_keyed(text, "hierarchical_memory_limit") ?: "");
        if (above && (!limit || above < limit)) {
            limit = above;
            lowest = at;
        }
    }
    if (holder)
        *holder = lowest;
    return limit;
}

int64_t os_cgroup_usage(const struct os_cgroup *cgroup)
{
    return read_bytes(cgroup, usage_name(cgroup));
}

static int64_t oom_kills_in(const char *text)
{
    const char *value = parse_keyed(text, "oom_kill");
    return value ? (int64_t)parse_number(&value, 10) : -1;
}

int64_t os_cgroup_oom_kills(const struct os_cgroup *cgroup)
{
    char text[512];
    const char *name = cgroup->is_version_2 ? "memory.events" : "memory.oom_control";
    return oom_kills_in(read_file(cgroup, name, text, sizeof text));
}

static void take_vmstat_line(void *kills, const char *line)
{
    if (*(int64_t *)kills < 0)
        *(int64_t *)kills = oom_kills_in(line);
}

int64_t os_machine_oom_kills(void)
{
    int64_t kills = -1;
    proc_each_piece(open("/proc/vmstat", O_RDONLY | O_CLOEXEC), '\n', take_vmstat_line, &kills);
    return kills;
}
