#include "report/json_events.h"

#include <math.h>

#include "base/calendar.h"
#include "profile/model/model.h"
#include "profile/query/events.h"

static const char *const kinds[EVENT_KIND_COUNT] = {
    [EVENT_CPU_JUMP] = "cpu_jump", [EVENT_MEMORY_JUMP] = "memory_jump",
    [EVENT_DEADLOCK] = "deadlock", [EVENT_STUCK_IN_C] = "stuck_in_c",
    [EVENT_GAP] = "gap",           [EVENT_GPU_OOM] = "gpu_oom",
};

static json_t *seconds(int64_t ns)
{
    return json_real(calendar_seconds(ns));
}

static int64_t ns_at(const json_t *object, const char *key)
{
    double ms = round(json_number_value(json_object_get(object, key)) * 1000);
    return number_within(number_from_double(ms), 0, INT64_MAX / 2 / NS_PER_MS) * NS_PER_MS;
}

void json_events_write(json_t *head, const struct profile *profile, const struct query *query,
                       const struct basis *basis)
{
    int64_t offset_ns = profile->calendar_offset_ns;
    if (!offset_ns || !profile->started)
        return;
    struct events events = {0};
    events_query_log(&events, profile, query);
    json_t *list = json_array();
    for (size_t i = 0; i < events.all.count; i++) {
        const struct event *event = &events.all.items[i];
        const struct process *process = profile_process(profile, event->process);
        json_t *object = json_pack("{ss so so so}", "kind", kinds[event->kind], "unix_s",
                                   seconds(event->start_ns + offset_ns), "duration_s",
                                   seconds(event->end_ns - event->start_ns), "text",
                                   json_from_text(event->text));
        if (process)
            json_object_set_new(object, "pid", json_integer((json_int_t)process->pid));
        if (event->kind == EVENT_GPU_OOM)
            json_object_set_new(object, "wanted_bytes", json_integer(event->size));
        if (event->line_id)
            json_object_update_new(object, json_from_place(profile_line(profile, event->line_id)));
        json_array_append_new(list, object);
    }
    events_free(&events);
    json_object_set_new(head, "start_unix_s", seconds(basis->from_ns + offset_ns));
    json_object_set_new(head, "events", list);
}

void json_events_read(struct profile *profile, const json_t *root)
{
    int64_t start_ns = ns_at(root, "start_unix_s");
    profile->calendar_offset_ns = start_ns ? start_ns - profile->start_ns : 0;
    const json_t *list = json_object_get(root, "events");
    for (size_t i = 0; start_ns && i < json_array_size(list); i++) {
        const json_t *object = json_array_get(list, i);
        struct logged_event event = {
            .kind = EVENT_NONE + 1,
            .process = json_get_process(profile, object),
            .start_ns = number_within(ns_at(object, "unix_s") - profile->calendar_offset_ns,
                                      -FEED_MAX_TIME_NS, FEED_MAX_TIME_NS),
        };
        while (event.kind < EVENT_KIND_COUNT &&
               strcmp(kinds[event.kind], json_text_at(object, "kind")) != 0)
            event.kind++;
        event.size = number_min(ns_at(object, "duration_s"), FEED_MAX_TIME_NS);
        event.end_ns = event.start_ns + event.size;
        if (event.kind == EVENT_GPU_OOM)
            event.size = number_max(
                number_from_double(json_number_value(json_object_get(object, "wanted_bytes"))), 0);
        if (json_object_get(object, "file"))
            event.frame = model_stack(profile, json_get_stack(profile, object))->frame;
        snprintf(event.text, sizeof event.text, "%s", json_text_at(object, "text"));
        if (event.kind < EVENT_KIND_COUNT)
            event_log_put(profile, event);
    }
}
