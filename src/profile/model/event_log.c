#include "profile/model/event_log.h"

#include "profile/model/model.h"

static bool is_jump(const struct logged_event *event)
{
    return event->kind == EVENT_CPU_JUMP || event->kind == EVENT_MEMORY_JUMP;
}

/* A service that jumps all day must not push out its one deadlock. */
static void make_room(struct event_log *log)
{
    size_t at = 0;
    while (at < log->all.count && !is_jump(&log->all.items[at]))
        at++;
    at %= PROFILE_MAX_EVENTS;
    memmove(&log->all.items[at], &log->all.items[at + 1],
            (--log->all.count - at) * sizeof *log->all.items);
}

void event_log_put(struct profile *profile, struct logged_event event)
{
    struct event_log *log = &profile->events;
    event.changed = log->changed = ++profile->revision;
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
