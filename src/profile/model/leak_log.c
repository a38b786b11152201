#include "profile/model/leak_log.h"

#include "profile/model/model.h"

struct logged_leak *leak_log_find(struct leak_log *log, uint64_t key, uint32_t process,
                                  uint64_t pid)
{
    for (size_t i = 0; i < log->all.count; i++) {
        struct logged_leak *leak = &log->all.items[i];
        if (leak_key(&leak->leak) == key && leak->pid == pid &&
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
        uint64_t key = leak_key(&log->all.items[i].leak);
        map_set(&by_line, key, map_get(&by_line, key) + 1);
    }
    struct logged_leak *least = log->all.items;
    for (struct logged_leak *leak = least; leak < log->all.items + log->all.count; leak++) {
        int order = NUMBER_ORDER(map_get(&by_line, leak_key(&least->leak)),
                                 map_get(&by_line, leak_key(&leak->leak)));
        if (!order)
            order = (leak->state == LEAK_GROWING) - (least->state == LEAK_GROWING);
        if (order ? order < 0 : leak->leak.grown_bytes < least->leak.grown_bytes)
            least = leak;
    }
    map_free(&by_line);
    return least;
}

static bool has_key(const struct leak_log *log, uint64_t key)
{
    for (size_t i = 0; i < log->all.count; i++)
        if (leak_key(&log->all.items[i].leak) == key)
            return true;
    return false;
}

void leak_log_put(struct profile *profile, enum scope scope, struct logged_leak leak)
{
    struct leak_log *log = &profile->leak_logs[scope];
    struct logged_leak *known = leak_log_find(log, leak_key(&leak.leak), leak.process, leak.pid);
    if (!known && log->all.count == PROFILE_MAX_LEAKS) {
        struct logged_leak *least = least_missed(log);
        /* One that still grows would be back at the next review. */
        if (least->state == LEAK_GROWING && has_key(log, leak_key(&leak.leak)))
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
