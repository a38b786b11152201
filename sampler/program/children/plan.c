#include "sampler/program/children/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/preload_list.h"
#include "sampler/program/children/locks.h"
#include "sampler/shared/process.h"

/* As glibc's execvp has it. */
#define DEFAULT_PATH "/bin:/usr/bin"

struct child {
    struct binary binary;
    char name[BINARY_LINE_SIZE];
};

/* Programs whose job is to run another. */
static bool is_go_between(const char *path)
{
    static const char *const names[] = {"sh",   "bash", "dash",  "zsh",    "ksh",     "env",
                                        "make", "nice", "nohup", "setsid", "timeout", "xargs"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(basename(path), names[i]) == 0)
            return true;
    return false;
}

/* access tests the real user, who is all that is left after the exec; only open tests Landlock. */
static bool can_read(const char *path)
{
    if (access(path, R_OK) != 0)
        return false;
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0)
        syscall(SYS_close, fd);
    return fd >= 0 || errno == EMFILE;
}

/* `child` is NULL for a file that can be run but not read, or that is in an unknown format. */
static bool is_harmed(const struct inherited *inherited, const struct child *child,
                      struct span entry)
{
    if (entry.size >= PATH_MAX)
        return false;
    char path[entry.size + 1];
    *(char *)mempcpy(path, entry.data, entry.size) = '\0';
    /* The loader searches for a bare name, and expands $LIB and its kin. */
    if (strchr(path, '/') && !strchr(path, '$') && !can_read(path))
        return true;
    enum binary_fit fit = child ? binary_fit(&child->binary, path, inherited->loader) : BINARY_FITS;
    return fit != BINARY_FITS && fit != BINARY_STATIC;
}

/* A sandbox shows itself by a filter, a limit, another user or another root. */
static bool is_confined(const struct inherited *inherited, const char *socket)
{
    return inherited->filtered || getuid() != geteuid() || getgid() != getegid() ||
           process_address_limit() != RLIM_INFINITY || access(socket, W_OK) != 0 ||
           !can_read(inherited->agent);
}

/* After a late run its folder is removed, and anyone could make another by that name. */
static bool may_be_replaced(const struct inherited *inherited, const char *socket)
{
    if (!environment_find(inherited->settings, ENV_ONCE "="))
        return false;
    size_t size = (size_t)(strrchr(socket, '/') - socket);
    char folder[size + 1];
    *(char *)mempcpy(folder, socket, size) = '\0';
    struct stat status;
    return lstat(folder, &status) != 0 || (status.st_uid != 0 && status.st_uid != geteuid());
}

/* The agent has to load there, or nothing would take its variables out again. */
static bool can_follow(const struct inherited *inherited, const struct child *child)
{
    char *const *setting = environment_find(inherited->settings, ENV_SOCKET "=/");
    return setting && inherited->agent && inherited->agent[0] == '/' &&
           (binary_is_python(&child->binary, child->name) || is_go_between(child->name)) &&
           !may_be_replaced(inherited, *setting + strlen(ENV_SOCKET "=")) &&
           !is_confined(inherited, *setting + strlen(ENV_SOCKET "=")) &&
           binary_fit(&child->binary, inherited->agent, inherited->loader) == BINARY_FITS &&
           !binary_gains_privileges(child->name);
}

/* `entry` is the agent's in LD_PRELOAD, or empty. */
static enum plan plan_file(const struct inherited *inherited, int directory, const char *path,
                           struct span entry)
{
    struct child child;
    if (inherited->may_hold_locks && locks_are_held_on(directory, path))
        return PLAN_LEAVE;
    errno = 0;
    bool known = binary_inspect_program(directory, path, &child.binary, child.name);
    /* subprocess tries each directory of PATH, so most files are not there. */
    if (!known && errno == ENOENT)
        return PLAN_LEAVE;
    if (entry.size)
        return is_harmed(inherited, known ? &child : NULL, entry) ? PLAN_REMOVE_AGENT : PLAN_LEAVE;
    return known && can_follow(inherited, &child) ? PLAN_ADD_AGENT : PLAN_LEAVE;
}

static bool is_runnable(const char *path)
{
    struct stat status;
    return access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static enum plan plan_search(const struct inherited *inherited, const char *name, struct span entry)
{
    char *const *variable = environment_find(environ, "PATH=");
    size_t name_size = strlen(name) + 1;
    for (const char *rest = variable ? *variable + strlen("PATH=") : DEFAULT_PATH;; rest++) {
        size_t size = strcspn(rest, ":");
        if (size + name_size < PATH_MAX) {
            char path[size + 1 + name_size];
            memcpy(mempcpy(mempcpy(path, rest, size), "/", size > 0), name, name_size);
            if (is_runnable(path))
                return plan_file(inherited, AT_FDCWD, path, entry);
        }
        rest += size;
        if (!*rest)
            return PLAN_LEAVE;
    }
}

enum plan plan_child(const struct inherited *inherited, struct target target,
                     char *const *environment)
{
    char *const *preload = environment_find(environment, PRELOAD_PREFIX);
    struct span entry = preload_list_agent(preload ? *preload + strlen(PRELOAD_PREFIX) : "");
    /* Whoever keeps the socket and drops the agent means to run without it. */
    if (!target.path || (!entry.size && environment_find(environment, ENV_SOCKET "=")))
        return PLAN_LEAVE;
    /* A sanitizer that is preloaded must stay first. */
    if (!entry.size && preload && binary_is_sanitizer_runtime(span_of(*preload)))
        return PLAN_LEAVE;
    /* ldd would list the agent. */
    if (environment_find(environment, "LD_TRACE_LOADED_OBJECTS="))
        return entry.size ? PLAN_REMOVE_AGENT : PLAN_LEAVE;
    if (inherited->cannot_inspect)
        return PLAN_LEAVE;
    return target.search && !strchr(target.path, '/')
               ? plan_search(inherited, target.path, entry)
               : plan_file(inherited, target.directory, target.path, entry);
}
