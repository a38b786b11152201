#include "capture/preload.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "capture/binary.h"
#include "capture/command.h"
#include "capture/socket.h"

#define SELF "/proc/self/exe"
/* Where the loader splits LD_PRELOAD. */
#define SEPARATORS " :"
#define SCRIPT_DEPTH_MAX 4

static char *locate(struct error *error)
{
    static const char *const places[] = {".", "../lib/pytop"};
    char *self = realpath(SELF, NULL);
    if (!self) {
        error_set(error, "cannot find the agent without " SELF ": %m; mount /proc");
        return NULL;
    }
    const char *directory = dirname(self);
    char *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(places); i++) {
        char *candidate = alloc_format("%s/%s/" AGENT_FILE_NAME, directory, places[i]);
        found = realpath(candidate, NULL);
        free(candidate);
    }
    if (!found)
        error_set(error,
                  "the agent is missing: no " AGENT_FILE_NAME
                  " in %s or its ../lib/pytop; build or install pytop again",
                  directory);
    free(self);
    return found;
}

static bool validate(const char *path, struct error *error)
{
    struct binary agent, self;
    if (access(path, R_OK) != 0)
        return error_set(error, "cannot read the agent %s: %m; check its permissions", path);
    if (!binary_inspect(path, &agent) || !agent.shared_object)
        return error_set(error, "the agent %s is damaged; build or install pytop again", path);
    if (binary_inspect(SELF, &self) && !binary_same_architecture(&agent, &self))
        return error_set(error, "the agent %s is for %s, but this is %s; build pytop again here",
                         path, binary_architecture(&agent), binary_architecture(&self));
    return true;
}

/* The link is never removed: a daemon may start children at any later time. */
static char *link_privately(const char *path, struct error *error)
{
    char *private = socket_private_directory(error);
    if (!private)
        return NULL;
    char *directory = alloc_format("%s/agent-%016" PRIx64, private, hash_span(span_of(path)));
    char *link = alloc_format("%s/" AGENT_FILE_NAME, directory);
    char *fresh = alloc_format("%s.%d", link, getpid());
    (void)mkdir(directory, 0700);
    unlink(fresh);
    if (symlink(path, fresh) != 0 || rename(fresh, link) != 0) {
        error_set(error, "cannot link %s to the agent: %m; set TMPDIR to a writable place", link);
        free(link);
        link = NULL;
    }
    free(fresh);
    free(directory);
    free(private);
    return link;
}

char *preload_find_agent(struct error *error)
{
    char *path = locate(error), *usable = NULL;
    /* The loader also expands $LIB and its kin. */
    if (path && validate(path, error))
        usable =
            strpbrk(path, SEPARATORS "$") ? link_privately(path, error) : alloc_text(span_of(path));
    free(path);
    return usable;
}

static bool gains_privileges(const char *path)
{
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0 || (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID)))
        return false;
    return ((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
           ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static const char *libc_of(const struct binary *binary)
{
    return strstr(binary->loader, "ld-musl")     ? "musl"
           : strstr(binary->loader, "ld-uClibc") ? "uClibc"
                                                 : "glibc";
}

static enum preload_outlook check_binary(const char *agent_path, const char *path,
                                         struct error *reason)
{
    struct binary agent, self, target;
    if (gains_privileges(path)) {
        error_set(reason,
                  "%s is setuid, setgid or has capabilities, so the loader ignores the agent; "
                  "start pytop itself with those privileges",
                  path);
        return PRELOAD_IGNORED;
    }
    if (!binary_inspect(path, &target) || !binary_inspect(agent_path, &agent))
        return PRELOAD_WORKS;
    if (!target.loader[0]) {
        error_set(reason,
                  "%s is statically linked, so the agent cannot load into it; "
                  "use a dynamically linked Python",
                  path);
        return PRELOAD_IGNORED;
    }
    if (!binary_same_architecture(&agent, &target)) {
        error_set(reason, "%s is for %s and the agent for %s; use a pytop built for %s", path,
                  binary_architecture(&target), binary_architecture(&agent),
                  binary_architecture(&target));
        return PRELOAD_BREAKS;
    }
    if (binary_inspect(SELF, &self) && strcmp(libc_of(&self), libc_of(&target)) != 0) {
        error_set(reason, "%s uses %s and the agent %s; use a Python built for %s", path,
                  libc_of(&target), libc_of(&self), libc_of(&self));
        return PRELOAD_BREAKS;
    }
    return PRELOAD_WORKS;
}

enum preload_outlook preload_check(const char *agent, const char *executable, struct error *reason)
{
    char *path = alloc_text(span_of(executable)), *interpreter;
    for (int depth = 0; depth < SCRIPT_DEPTH_MAX && (interpreter = command_interpreter(path));
         depth++) {
        free(path);
        path = interpreter;
    }
    enum preload_outlook outlook = check_binary(agent, path, reason);
    free(path);
    return outlook;
}

char *preload_list(const char *agent, const char *inherited)
{
    char *list = alloc_text(span_of(agent));
    char *copy = alloc_text(span_of(inherited ? inherited : "")), *rest = NULL;
    for (const char *entry = strtok_r(copy, SEPARATORS, &rest); entry;
         entry = strtok_r(NULL, SEPARATORS, &rest)) {
        const char *slash = strrchr(entry, '/');
        if (strcmp(slash ? slash + 1 : entry, AGENT_FILE_NAME) == 0)
            continue;
        char *longer = alloc_format("%s:%s", list, entry);
        free(list);
        list = longer;
    }
    free(copy);
    return list;
}
