#include "capture/agent_link.h"

#include <unistd.h>

#include "base/clock.h"
#include "capture/source_files.h"
#include "os/file.h"
#include "os/process.h"

void agent_link_open(struct agent_link *link, struct profile *profile, struct images *images,
                     pid_t pid)
{
    *link = (struct agent_link){.feed = feed_new(profile, NULL, NULL),
                                .pid = pid,
                                .modules = {.images = images, .root = os_root_open(pid)}};
    feed_set_source_reader(link->feed, source_files_reader(&link->modules.root, pid));
}

static bool charge_sample(struct agent_link *link, struct unwinder *unwinder,
                          const struct record_native_sample *sample, struct error *error)
{
    struct delta_entry entry;
    struct span bytes = sample->entry;
    if (!delta_read(&bytes, &entry))
        return error_set(error, "a native sample is damaged");
    struct native_stack stack;
    native_stack_unwind(&stack, unwinder, &link->modules, sample);

    int64_t *values = entry.values;
    if (stack.foreign) {
        values[METRIC_NATIVE] =
            (int64_t)((uint64_t)values[METRIC_NATIVE] + (uint64_t)values[METRIC_PYTHON]);
        values[METRIC_PYTHON] = 0;
    }
    struct native_frame frames[NATIVE_STACK_MAX_DEPTH];
    size_t count = 0;
    if (!values[METRIC_PYTHON] && (values[METRIC_NATIVE] || values[METRIC_SYSTEM]))
        count = native_stack_name(&stack, frames);
    if (link->gpu.flags & STATUS_GPU_UNTRACED)
        estimate_see(&link->gpu.estimate, &entry, frames, count, clock_now());
    return feed_charge(link->feed, sample->process, &entry, frames, count, error);
}

bool agent_link_take(struct agent_link *link, struct unwinder *unwinder,
                     const struct record *record, struct error *error)
{
    struct record seen = gpu_user_see(&link->gpu, record);
    if (record->type == RECORD_NATIVE_SAMPLE)
        return charge_sample(link, unwinder, &record->native_sample, error);
    if (record->type == RECORD_MODULE) {
        module_map_add(&link->modules, &record->module);
        return true;
    }
    if (!feed_record(link->feed, &seen, error))
        return false;
    if (record->type == RECORD_PROCESS)
        link->process = feed_process(link->feed, record->process.id);
    link->said_exit |= record->type == RECORD_EXIT;
    return true;
}

bool agent_link_is_visible(const struct agent_link *link, const struct process *process)
{
    char executable[PATH_MAX];
    return (uint64_t)link->pid == process->pid ||
           (os_place_name(link->pid, OS_EXECUTABLE, executable) &&
            strcmp(executable, process->executable) == 0);
}

void agent_link_close(struct agent_link *link)
{
    if (!link->feed)
        return;
    feed_free(link->feed);
    module_map_free(&link->modules);
    ending_watch_close(&link->ending);
    gpu_user_free(&link->gpu);
    if (link->modules.root != OS_OWN_ROOT)
        close(link->modules.root);
    *link = (struct agent_link){0};
}
