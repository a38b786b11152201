#include "report/extent.h"

#include <inttypes.h>
#include <stdio.h>

#include "profile/query/columns.h"

bool extent_is_window(const struct profile *profile, const struct basis *basis)
{
    struct run run = profile_run(profile);
    return basis->from_ns > run.start_ns || basis->to_ns < run.now_ns;
}

char *extent_notice(const struct profile *profile, const struct query *query,
                    const struct basis *basis)
{
    const struct process *process = profile_process(profile, query->process);
    const struct thread *thread = profile_thread(process, query->thread);
    int64_t start_ns = profile_run(profile).origin_ns;
    char who[160] = "", when[160] = "";
    if (thread && thread->name[0])
        snprintf(who, sizeof who, "%s of pid %" PRIu64, thread->name, process->pid);
    else if (thread)
        snprintf(who, sizeof who, "thread %" PRIu64 " of pid %" PRIu64, thread->tid, process->pid);
    else if (process)
        snprintf(who, sizeof who, "pid %" PRIu64, process->pid);
    if (extent_is_window(profile, basis))
        snprintf(when, sizeof when, "%s to %s of the run; net memory is the change over that time",
                 cell_duration(basis->from_ns - start_ns).text,
                 cell_duration(basis->to_ns - start_ns).text);
    if (!who[0] && !when[0] && !query->label)
        return NULL;
    struct label_name label = profile_label(profile, query->label);
    return alloc_format("this covers only %s%s%s%s%s%s%s", label.kind, query->label ? " " : "",
                        label.name, query->label && who[0] ? " in " : "", who,
                        (query->label || who[0]) && when[0] ? ", and " : "", when);
}
