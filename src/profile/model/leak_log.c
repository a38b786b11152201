#include "profile/model/leak_log.h"

#include "profile/model/model.h"

struct logged_leak *leak_log_find(struct leak_log *log, uint32_t line_id, uint32_t process,
                                  uint64_t pid)
{
    for (size_t i = 0; i < log->all.count; i++) {
        struct logged_leak *leak = &log->all.items[i];
        if (leak->leak.line_id == line_id && leak->pid == pid &&
            (leak->process == process || !process))
            return leak;
    }
    return NULL;
}

/* The smallest of the line that has most, so that workers who come and go do not push out another
 * line's; and one that is over before one that grows. */
static struct logged_leak *least_missed(struct leak_log *log)
{
    struct map by_line = {0};
    for (size_t i = 0; i < log->all.count; i++) {
        uint32_t line_id = log->all.items[i].leak.line_id;
        map_set(&by_line, line_id, map_get(&by_line, line_id) + 1);
    }
    struct logged_leak *least = log->all.items;
    for (struct logged_leak *leak = least; leak < log->all.items + log->all.count; leak++) {
        int order = NUMBER_ORDER(map_get(&by_line, least->leak.line_id),
                                 map_get(&by_line, leak->leak.line_id));
        if (!order)
            order = (leak->state == LEAK_GROWING) - (least->state == LEAK_GROWING);
        if (order ? order < 0 : leak->leak.grown_bytes < least->leak.grown_bytes)
            least = leak;
    }
    map_free(&by_line);
    return least;
}

static bool has_line(const struct leak_log *log, uint32_t line_id)
{
    for (size_t i = 0; i < log->all.count; i++)
        if (log->all.items[i].leak.line_id == line_id)
            return true;
    return false;
}

void leak_log_put(struct profile *profile, enum scope scope, struct logged_leak leak)
{
    struct leak_log *log = &profile->leak_logs[scope];
    struct logged_leak *known = leak_log_find(log, leak.leak.line_id, leak.process, leak.pid);
    if (!known && log->all.count == PROFILE_MAX_LEAKS) {
        struct logged_leak *least = least_missed(log);
        /* One that still grows would be back at the next review. */
        if (least->state == LEAK_GROWING && has_line(log, leak.leak.line_id))
            return;
        leak_log_drop(profile, scope, least);
    }
    leak.changed = log->changed = ++profile->revision;
    if (known)
        *known = leak;
    else
        ARRAY_PUSH(log->all, leak);
}

void leak_log_drop(struct profile *profile, enum scope scope, struct logged_leak *leak)
{
    struct leak_log *log = &profile->leak_logs[scope];
    *leak = log->all.items[--log->all.count];
    log->dropped = log->changed = ++profile->revision;
}

void leak_log_restate(struct profile *profile, enum scope scope, uint64_t feed)
{
    struct leak_log *log = &profile->leak_logs[scope];
    log->stated = true;
    for (size_t i = log->all.count; i--;)
        if (!log->all.items[i].feed || log->all.items[i].feed == feed)
            leak_log_drop(profile, scope, &log->all.items[i]);
}
