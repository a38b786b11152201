#include "capture/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "capture/command.h"
#include "capture/socket.h"
#include "elf/binary.h"
#include "os/process.h"

#define SCRIPT_DEPTH_MAX 4

char *preload_locate(const char *file, const char *role, struct error *error)
{
    static const char *const places[] = {".", "../lib/pytop"};
    char path[OS_PATH_SIZE];
    char *self = realpath(os_place_path(OS_SELF, OS_EXECUTABLE, path), NULL);
    if (!self) {
        error_set(error, "cannot find %s without %s: %m; mount /proc", role, path);
        return NULL;
    }
    const char *directory = dirname(self);
    char *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(places); i++) {
        char *candidate = alloc_format("%s/%s/%s", directory, places[i], file);
        found = realpath(candidate, NULL);
        free(candidate);
    }
    if (!found)
        error_set(error,
                  "%s is missing: no %s in %s or its ../lib/pytop; build or install pytop again",
                  role, file, directory);
    free(self);
    return found;
}

static bool inspect_self(struct binary *self)
{
    char path[OS_PATH_SIZE];
    return binary_inspect(AT_FDCWD, os_place_path(OS_SELF, OS_EXECUTABLE, path), self);
}

static bool validate(const char *path, struct error *error)
{
    struct binary agent, self;
    if (access(path, R_OK) != 0)
        return error_set(error, "cannot read the agent %s: %m; check its permissions", path);
    if (!binary_inspect(AT_FDCWD, path, &agent) || !agent.shared_object)
        return error_set(error, "the agent %s is damaged; build or install pytop again", path);
    if (!binary_is_native(&agent) && inspect_self(&self))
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
    char *path = preload_locate(AGENT_FILE_NAME, "the agent", error), *usable = NULL;
    /* The loader also expands $LIB and its kin. */
    if (path && validate(path, error))
        usable = strpbrk(path, PRELOAD_SEPARATORS "$") ? link_privately(path, error)
                                                       : alloc_text(span_of(path));
    free(path);
    return usable;
}

static const char *libc_of(const struct binary *binary)
{
    return strstr(binary->interpreter, "ld-musl")     ? "musl"
           : strstr(binary->interpreter, "ld-uClibc") ? "uClibc"
                                                      : "another C library";
}

enum preload_verdict preload_check_binary(const char *agent, const char *path, const char *name,
                                          struct error *reason)
{
    struct binary self, target;
    if (binary_gains_privileges(path)) {
        error_set(reason,
                  "%s is setuid, setgid or has capabilities, so the loader ignores the agent; "
                  "start pytop itself with those privileges",
                  name);
        return PRELOAD_IGNORED;
    }
    if (!binary_inspect(AT_FDCWD, path, &target) || target.is_script)
        return PRELOAD_WORKS;
    switch (binary_fit(&target, agent, binary_own_loader())) {
    case BINARY_FITS:
        return PRELOAD_WORKS;
    case BINARY_STATIC:
        error_set(reason,
                  "%s is statically linked, so the agent cannot load into it; "
                  "use a dynamically linked Python",
                  name);
        return PRELOAD_IGNORED;
    case BINARY_OTHER_ARCHITECTURE:
        inspect_self(&self);
        error_set(reason, "%s is for %s and the agent for %s; use a pytop built for %s", name,
                  binary_architecture(&target), binary_architecture(&self),
                  binary_architecture(&target));
        break;
    case BINARY_OTHER_LIBC:
        error_set(reason, "%s uses %s and the agent glibc; use a Python built for glibc", name,
                  libc_of(&target));
        break;
    case BINARY_OLDER_GLIBC:
        error_set(reason, "%s uses an older glibc than the agent needs; build pytop with that one",
                  name);
        break;
    case BINARY_SANITIZED:
        error_set(reason, "%s is built with a sanitizer; use a build without one", name);
        break;
    }
    return PRELOAD_BREAKS;
}

enum preload_verdict preload_check(const char *agent, const char *executable, struct error *reason)
{
    char *path = alloc_text(span_of(executable)), *interpreter;
    for (int depth = 0; depth < SCRIPT_DEPTH_MAX && (interpreter = command_interpreter(path));
         depth++) {
        free(path);
        path = interpreter;
    }
    enum preload_verdict verdict = preload_check_binary(agent, path, path, reason);
    free(path);
    return verdict;
}

char *preload_list(const char *agent, const char *inherited)
{
    char *others = alloc_text(span_of(inherited ? inherited : ""));
    if (inherited)
        preload_list_others(inherited, others);
    char *list = alloc_format("%s%s%s", agent, others[0] ? ":" : "", others);
    free(others);
    return list;
}
