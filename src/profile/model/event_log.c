#include "profile/model/event_log.h"

#include "profile/model/model.h"

static bool is_jump(const struct logged_event *event)
{
    return event->kind == EVENT_CPU_JUMP || event->kind == EVENT_MEMORY_JUMP;
}

/* A service that jumps all day, or keeps running out of device memory, must not push out its one
 * deadlock. */
static int worth_of(const struct logged_event *event)
{
    return is_jump(event) ? 0 : event->kind == EVENT_GPU_OOM ? 1 : 2;
}

static void make_room(struct event_log *log)
{
    size_t at = 0;
    for (size_t i = 1; i < log->all.count; i++)
        if (worth_of(&log->all.items[i]) < worth_of(&log->all.items[at]))
            at = i;
    memmove(&log->all.items[at], &log->all.items[at + 1],
            (--log->all.count - at) * sizeof *log->all.items);
}

void event_log_put(struct profile *profile, struct logged_event event)
{
    struct event_log *log = &profile->events;
    event.changed = log->changed = ++profile->revision;
    if (event.kind == EVENT_GPU_OOM)
        processes_measure(profile, processes_find(profile, event.process), MEASURED_GPU_OOM);
    for (size_t at = log->all.count; at--;) {
        struct logged_event *known = &log->all.items[at];
        if (known->start_ns == event.start_ns && known->kind == event.kind &&
            known->process == event.process) {
            *known = event;
            return;
        }
    }
    if (log->all.count == PROFILE_MAX_EVENTS)
        make_room(log);
    ARRAY_PUSH(log->all, event);
}
