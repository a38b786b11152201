#include "outside/target.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/environment.h"
#include "capture/family.h"
#include "capture/preload.h"
#include "capture/socket.h"
#include "os/file.h"
#include "remote/denial.h"
#include "remote/remote.h"

#define RETRY_US 20000

static bool is_named(const char *path, const char *start)
{
    const char *slash = strrchr(path, '/');
    return strncmp(slash ? slash + 1 : path, start, strlen(start)) == 0;
}

static bool is_python_file(const char *path)
{
    return is_named(path, "python") || is_named(path, "libpython") || strstr(path, ".cpython-3");
}

static bool is_agent_file(const char *path)
{
    return is_named(path, AGENT_FILE_NAME);
}

static bool maps_any(pid_t pid, bool (*wanted)(const char *path))
{
    struct os_modules modules;
    bool found = false;
    os_list_modules(os_live_thread(pid), &modules);
    for (size_t i = 0; !found && i < modules.count; i++)
        found = wanted(modules.items[i].path);
    os_modules_free(&modules);
    return found;
}

bool target_seems_python(pid_t pid)
{
    char name[OS_NAME_SIZE];
    return is_named(os_name(pid, 0, name, sizeof name), "python") || maps_any(pid, is_python_file);
}

bool target_has_agent(pid_t pid)
{
    struct pids tids = {0};
    char name[OS_NAME_SIZE];
    bool found = false;
    if (maps_any(pid, is_agent_file))
        os_list_threads(pid, 0, &tids);
    for (size_t i = 0; !found && i < tids.count; i++)
        found = strcmp(os_name(pid, tids.items[i], name, sizeof name), SAMPLER_THREAD_NAME) == 0;
    free(tids.items);
    return found;
}

static char *first_socket_variable(pid_t pid)
{
    char value[PATH_MAX];
    return os_process_variable(pid, ENV_SOCKET, value) ? alloc_text(span_of(value)) : NULL;
}

/* Takes `name`, which is as the process sees it. NULL unless something listens there. */
static char *reach_socket(pid_t pid, char *name)
{
    if (!name)
        return NULL;
    int root = os_root_open(pid);
    char place[OS_PATH_SIZE];
    char *path =
        name[0] != '/'        ? alloc_format("%s/%s", os_place_path(pid, OS_DIRECTORY, place), name)
        : root != OS_OWN_ROOT ? alloc_format("%s%s", os_place_path(pid, OS_ROOT, place), name)
                              : alloc_text(span_of(name));
    if (root != OS_OWN_ROOT)
        close(root);
    free(name);
    struct error ignored;
    int fd = socket_connect(path, &ignored);
    if (fd >= 0) {
        close(fd);
        return path;
    }
    free(path);
    return NULL;
}

static char *agent_socket(pid_t pid, struct remote *remote)
{
    char *path = NULL;
    if (remote->environment)
        path = reach_socket(pid, remote_variable(remote, ENV_SOCKET));
    return path ?: reach_socket(pid, first_socket_variable(pid));
}

static bool is_young(pid_t pid)
{
    struct os_stat stat;
    return os_stat(pid, pid, &stat) && clock_now() - stat.start_ns < TARGET_START_UP_NS;
}

enum finding {
    FOUND_NOTHING,
    /* For these two, `error` says more. */
    FOUND_REFUSAL,
    FOUND_DENIAL,
    FOUND_PYTHON,
};

static enum finding examine(struct target *target, pid_t pid, struct error *error)
{
    struct remote *remote = alloc_zeroed(1, sizeof *remote);
    struct error refusal;
    enum remote_verdict verdict = remote_open(remote, pid, &refusal);
    /* An agent starts its thread just after Python has started. */
    bool expected = verdict == REMOTE_READY && maps_any(pid, is_agent_file);
    while (expected && is_young(pid) && !target_has_agent(pid))
        usleep(RETRY_US);
    if (target_has_agent(pid))
        target->socket = agent_socket(os_live_thread(pid), remote);
    remote_close(remote);
    free(remote);
    if (target->socket || verdict == REMOTE_READY)
        return FOUND_PYTHON;
    if (verdict == REMOTE_REFUSED)
        error_set(error, "cannot profile process %d: %s", pid, refusal.message);
    else if (verdict == REMOTE_DENIED && (pid == target->pid || target_seems_python(pid)))
        denial_explain(pid, error);
    else
        return FOUND_NOTHING;
    return verdict == REMOTE_DENIED ? FOUND_DENIAL : FOUND_REFUSAL;
}

/* A process that is Python itself speaks for the family; otherwise its first Python does. */
static enum finding examine_family(struct target *target, struct error *error)
{
    enum finding finding = examine(target, target->pid, error);
    if (finding != FOUND_NOTHING)
        return finding;
    struct family family;
    family_open(&family, target->pid);
    family_scan(&family);
    for (size_t i = 1; finding != FOUND_PYTHON && i < family.members.count; i++)
        finding = examine(target, family.members.items[i].pid, error) ?: finding;
    family_close(&family);
    return finding;
}

bool target_find(struct target *target, pid_t pid, struct error *error)
{
    char name[OS_NAME_SIZE];
    *target = (struct target){.pid = os_process_of_thread(pid)};
    for (;; usleep(RETRY_US)) {
        if (target->pid <= 0)
            return error_set(error, "no such process: %d; run `pytop` alone to list yours", pid);
        if (!os_live_thread(target->pid))
            return error_set(error, "process %d has ended; run `pytop` alone to list yours", pid);
        bool may_change = is_young(target->pid);
        enum finding finding = examine_family(target, error);
        if (finding == FOUND_PYTHON)
            return true;
        if (finding == FOUND_DENIAL || (finding == FOUND_REFUSAL && !may_change))
            return false;
        if (!may_change)
            return error_set(error,
                             "process %d (%s) is not Python, and has no child that is; run `pytop` "
                             "alone to list those that are",
                             pid, os_name(target->pid, 0, name, sizeof name));
    }
}
