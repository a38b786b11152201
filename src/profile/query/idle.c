#include "profile/query/idle.h"

#include <string.h>

/* Such a thread runs for less than one part in this many. */
#define RUNNING_PARTS 50

/* Their I/O is how a pool or a server waits for its next job. */
static const char *const pollers[] = {
    "/selectors.py",       "/multiprocessing/connection.py", "/multiprocessing/resource_tracker.py",
    "/asyncio/runners.py", "/gunicorn/arbiter.py",           "/kombu/utils/eventio.py",
};

static bool is_poller(struct place place)
{
    for (size_t i = 0; i < COUNT_OF(pollers); i++)
        if (span_ends_with(span_of(place.file), pollers[i]))
            return true;
    return strstr(place.file, "/gunicorn/workers/") && strstr(place.function, "wait");
}

bool idle_row(const struct table *table, const struct row *row)
{
    int64_t wait_ns = cost_wait(&row->cost);
    if (row->place.yours || row->place.kind != FRAME_PYTHON || table->query.scope != SCOPE_YOURS ||
        cost_cpu(&row->cost) >= wait_ns / RUNNING_PARTS)
        return false;
    int64_t parked_ns =
        number_add(row->cost.values[METRIC_WAIT_LOCK], row->cost.values[METRIC_WAIT_SLEEP]);
    return parked_ns > wait_ns / 2 || is_poller(row->place);
}
