/* Every way of starting a program. The child is spared the agent where that would harm it, and is
 * given it where a clean environment would lose it; see program/children/plan.h.
 *
 * These also run in shells and in vfork children, so they use no heap and little stack. */
#include "sampler/hooks/exec.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <stdarg.h>

#include "sampler/hooks/global.h"
#include "sampler/hooks/table.h"
#include "sampler/program/children/rewrite.h"
#include "sampler/shared/control.h"

/* About what looking at the child's file takes, and enough for some 350 variables. */
#define STACK_ROOM 3072

enum call {
    CALL_EXECV,
    CALL_EXECVE,
    CALL_EXECVP,
    CALL_EXECVPE,
    CALL_FEXECVE,
    CALL_EXECVEAT,
    CALL_SPAWN,
    CALL_SPAWNP,
};

struct launch {
    enum call call;
    struct target target;
    char *const *words, *const *environment;
    /* For execveat. */
    int flags;
    /* For posix_spawn. */
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

struct mapping {
    void *start;
    size_t size;
};

/* A vfork child that execs cannot unmap what it has mapped. It shares this with the thread that
 * waits for it, whose next child takes it over. */
static __thread struct mapping left_behind;

void exec_flush(void)
{
    if (!process_is_profiled(&agent.process))
        return;
    struct aside aside = local_step_aside();
    control_request(&agent.process.shared->control, REQUEST_FLUSH);
    local_step_back(aside);
}

static bool is_spawn(const struct launch *launch)
{
    return launch->call == CALL_SPAWN || launch->call == CALL_SPAWNP;
}

static int pass_on(const struct launch *launch, char *const *environment)
{
    const char *path = launch->target.path;
    char *const *words = launch->words;
    bool unchanged = environment == launch->environment;
    switch (launch->call) {
    case CALL_EXECV:
        return unchanged ? real.execv(path, words) : real.execve(path, words, environment);
    case CALL_EXECVE:
        return real.execve(path, words, environment);
    case CALL_EXECVP:
        return unchanged ? real.execvp(path, words) : real.execvpe(path, words, environment);
    case CALL_EXECVPE:
        return real.execvpe(path, words, environment);
    case CALL_FEXECVE:
        return real.fexecve(launch->target.directory, words, environment);
    case CALL_EXECVEAT:
        /* glibc has had a function for it only since 2.34. */
        return (int)real.syscall(SYS_execveat, launch->target.directory, path, words, environment,
                                 launch->flags);
    default:
        return (launch->call == CALL_SPAWN ? real.posix_spawn : real.posix_spawnp)(
            launch->pid, path, launch->actions, launch->attributes, words, environment);
    }
}

static int pass_on_rewritten(const struct launch *launch, enum plan plan, void *room)
{
    struct aside aside = local_step_aside();
    char **environment = rewrite_environment(&agent.inherited, plan, launch->environment, room);
    local_step_back(aside);
    int result = pass_on(launch, environment);
    /* The added variables may be what took it over the kernel's limit. */
    if (plan == PLAN_ADD_AGENT && (is_spawn(launch) ? result : errno) == E2BIG)
        return pass_on(launch, launch->environment);
    return result;
}

static void unmap(struct mapping *mapping)
{
    if (mapping->start)
        real.munmap(mapping->start, mapping->size);
    mapping->start = NULL;
}

void exec_leave_thread(void)
{
    unmap(&left_behind);
}

static SLOW_PATH int follow_plan(const struct launch *launch, enum plan plan)
{
    size_t size = rewrite_size(&agent.inherited, launch->environment);
    if (size <= STACK_ROOM) {
        char *room[size / sizeof(char *) + 1];
        return pass_on_rewritten(launch, plan, room);
    }
    unmap(&left_behind);
    void *room = real.mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return pass_on(launch, launch->environment);
    left_behind = (struct mapping){room, size};
    int result = pass_on_rewritten(launch, plan, room);
    unmap(&left_behind);
    return result;
}

static enum plan plan_unseen(struct target target, char *const *environment)
{
    resolved();
    if (agent.is_patched_in && !agent.process.active && !agent.suspended)
        return PLAN_LEAVE;
    struct aside aside = local_step_aside();
    enum plan plan = plan_child(&agent.inherited, target, environment);
    local_step_back(aside);
    return plan;
}

static int start(const struct launch *launch)
{
    enum plan plan = plan_unseen(launch->target, launch->environment);
    if (!is_spawn(launch))
        exec_flush();
    return plan == PLAN_LEAVE ? pass_on(launch, launch->environment) : follow_plan(launch, plan);
}

static int replace(enum call call, const char *path, char *const *words, char *const *environment)
{
    struct target target = {AT_FDCWD, path, call == CALL_EXECVP || call == CALL_EXECVPE};
    return start(&(struct launch){call, target, words, .environment = environment});
}

int hook_execve(const char *path, char *const words[], char *const environment[])
{
    return replace(CALL_EXECVE, path, words, environment);
}

int hook_execv(const char *path, char *const words[])
{
    return replace(CALL_EXECV, path, words, environ);
}

int hook_execvp(const char *name, char *const words[])
{
    return replace(CALL_EXECVP, name, words, environ);
}

int hook_execvpe(const char *name, char *const words[], char *const environment[])
{
    return replace(CALL_EXECVPE, name, words, environment);
}

int hook_fexecve(int file, char *const words[], char *const environment[])
{
    return start(
        &(struct launch){CALL_FEXECVE, {file, "", false}, words, .environment = environment});
}

int hook_execveat(int directory, const char *path, char *const words[], char *const environment[],
                  int flags)
{
    struct target target = {directory, path, false};
    return start(&(struct launch){CALL_EXECVEAT, target, words, environment, .flags = flags});
}

static int replace_listed(enum call call, const char *path, const char *first, va_list rest)
{
    size_t count = 0;
    va_list counted;
    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *words[count + 1];
    words[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        words[i] = va_arg(rest, char *);
    return replace(call, path, words, call == CALL_EXECVE ? va_arg(rest, char **) : environ);
}

#define LISTED_EXEC(name, call)                                                                    \
    int hook_##name(const char *path, const char *first, ...)                                      \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = replace_listed(call, path, first, rest);                                      \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

LISTED_EXEC(execl, CALL_EXECV)
LISTED_EXEC(execle, CALL_EXECVE)
LISTED_EXEC(execlp, CALL_EXECVP)

#define SPAWN(name, call)                                                                          \
    int hook_##name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,       \
                    const posix_spawnattr_t *attributes, char *const words[],                      \
                    char *const environment[])                                                     \
    {                                                                                              \
        struct target target = {AT_FDCWD, path, (call) == CALL_SPAWNP};                            \
        return start(                                                                              \
            &(struct launch){call, target, words, environment, 0, pid, actions, attributes});      \
    }

SPAWN(posix_spawn, CALL_SPAWN)
SPAWN(posix_spawnp, CALL_SPAWNP)

/* system and popen start the shell from inside libc, with the process's own environment. A process
 * whose shell cannot have the agent has changed its user or its root, as a rule for good. */
static void spare_shell(void)
{
    if (plan_unseen((struct target){AT_FDCWD, _PATH_BSHELL, false}, environ) == PLAN_REMOVE_AGENT)
        rewrite_own_preload();
}

int hook_system(const char *command)
{
    spare_shell();
    return real.system(command);
}

FILE *hook_popen(const char *command, const char *mode)
{
    spare_shell();
    return real.popen(command, mode);
}

/* AddressSanitizer refuses to start behind another preloaded library, for fear that it hides the
 * allocator. The agent passes every call on. This serves a child that no hook has seen. */
const char *hook_asan_options(void)
{
    return "verify_asan_link_order=0";
}

EXEC_HOOKS(EXPORT_HOOK)
