#include "capture/diagnosis.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/environment.h"
#include "capture/peers.h"
#include "capture/preload.h"
#include "elf/binary.h"
#include "profile/model/collect.h"

/* An agent has connected by the time that its process has used this much CPU time or slept this
 * long, and a forked child that meant to exec has done so. */
#define STARTING_NS (200 * NS_PER_MS)
/* The program and its loader, which maps the agent before anything else. */
#define MODULES_BEFORE_AGENT 2

bool diagnosis_find_python(struct candidate *candidate)
{
    struct binary binary = {0};
    os_place_path(candidate->pid, OS_EXECUTABLE, candidate->path);
    os_place_name(candidate->pid, OS_EXECUTABLE, candidate->name);
    candidate->readable = candidate->name[0];
    if (candidate->readable)
        binary_inspect(AT_FDCWD, candidate->path, &binary);
    else
        os_name(candidate->pid, 0, candidate->name, sizeof candidate->name);
    return binary_is_python(&binary, candidate->name) &&
           os_stat(candidate->pid, candidate->pid, &candidate->stat) &&
           candidate->stat.state != OS_ENDED;
}

static bool is_busy(const struct candidate *candidate)
{
    return candidate->stat.user_ns + candidate->stat.system_ns >= STARTING_NS;
}

/* A copy has its parent's stack. */
bool diagnosis_may_yet_exec(const struct candidate *candidate)
{
    struct os_stat parent;
    return !is_busy(candidate) &&
           os_stat(candidate->stat.parent, candidate->stat.parent, &parent) &&
           parent.stack_start == candidate->stat.stack_start;
}

/* Whether it has had every chance to connect. */
static bool is_overdue(const struct candidate *candidate, struct relative *relative, int64_t now_ns)
{
    if (!is_busy(candidate) && candidate->stat.state != OS_SLEEPING)
        relative->probing_since_ns = 0;
    else if (!relative->probing_since_ns)
        relative->probing_since_ns = now_ns;
    return relative->probing_since_ns && now_ns - relative->probing_since_ns >= STARTING_NS;
}

static bool has_agent_mapped(pid_t pid, size_t *module_count)
{
    struct os_modules modules;
    bool found = false;
    os_list_modules(pid, &modules);
    for (size_t i = 0; i < modules.count; i++)
        found |= strstr(modules.items[i].path, "/" AGENT_FILE_NAME) != NULL;
    *module_count = modules.count;
    os_modules_free(&modules);
    return found;
}

/* Its agent may have said all it had to. What the process was before an exec does not count. */
static bool has_reported(const struct profile *profile, const struct candidate *candidate)
{
    /* In a container, its agent knew it by another pid. */
    uint64_t inner = (uint64_t)os_inner_id(candidate->pid, 0);
    bool found = false;
    for (size_t i = 0; !found && i < profile_process_count(profile); i++) {
        const struct process *process = profile_process_at(profile, i);
        found =
            (process->pid == inner || process->pid == (uint64_t)candidate->pid) &&
            process->command.size >= candidate->command.size &&
            memcmp(process->command.data, candidate->command.data, candidate->command.size) == 0;
    }
    return found;
}

static bool explain_silent_agent(const struct collector *collector,
                                 const struct candidate *candidate, struct error *reason)
{
    char socket[PATH_MAX];
    os_process_variable(candidate->pid, ENV_SOCKET, socket);
    bool belongs_to_another = socket[0] && strcmp(socket, collector->listener.path) != 0;
    if (socket[0])
        error_set(reason,
                  "%s cannot reach pytop's socket, or a sandbox stops the agent; "
                  "start pytop as that user, or inside the sandbox",
                  candidate->name);
    else
        error_set(reason, "%s was started without " ENV_SOCKET "; pass that on to it",
                  candidate->name);
    return !belongs_to_another && !has_reported(collector->profile, candidate);
}

static bool explain_absent_agent(const struct candidate *candidate, size_t module_count,
                                 struct error *reason)
{
    struct error ignored;
    char *agent = preload_find_agent(&ignored);
    bool unfit = preload_check_binary(agent ? agent : "", candidate->path, candidate->name,
                                      reason) != PRELOAD_WORKS;
    free(agent);
    if (!unfit)
        error_set(reason,
                  "%s was started without the agent in LD_PRELOAD, or where it cannot read it; "
                  "pass LD_PRELOAD and " ENV_SOCKET " on to it, or watch it with pytop -p",
                  candidate->name);
    return module_count > (unfit ? 0 : MODULES_BEFORE_AGENT);
}

static bool explain(const struct collector *collector, const struct candidate *candidate,
                    struct relative *relative, int64_t now_ns, struct error *reason)
{
    size_t module_count;
    if (!candidate->readable) {
        error_set(reason, "%s runs with other privileges; start pytop itself with those",
                  candidate->name);
        return is_overdue(candidate, relative, now_ns) &&
               !has_reported(collector->profile, candidate);
    }
    if (!has_agent_mapped(candidate->pid, &module_count))
        return explain_absent_agent(candidate, module_count, reason);
    /* A program that embeds Python may start it at any time. */
    return binary_is_python(&(struct binary){0}, candidate->name) &&
           is_overdue(candidate, relative, now_ns) &&
           explain_silent_agent(collector, candidate, reason);
}

/* All that was read is of one program only if it has not called exec meanwhile. */
static bool is_unchanged(const struct candidate *candidate)
{
    struct candidate again = {.pid = candidate->pid};
    return diagnosis_find_python(&again) && strcmp(again.name, candidate->name) == 0 &&
           again.stat.stack_start == candidate->stat.stack_start;
}

bool diagnosis_explain(const struct collector *collector, const struct candidate *candidate,
                       struct relative *relative, int64_t now_ns, struct error *reason)
{
    /* It has no words in the middle of an exec, or as it ends. */
    return candidate->command.size && explain(collector, candidate, relative, now_ns, reason) &&
           is_unchanged(candidate);
}
