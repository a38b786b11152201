#include "report/json_rss.h"

#include "profile/model/collect.h"
#include "profile/model/model.h"
#include "profile/model/timeline.h"

static json_t *parts_object(const struct rss_parts *parts)
{
    json_t *object = json_pack("{sI sI sI sI sI}", "bytes", (json_int_t)parts->total, "lines_bytes",
                               (json_int_t)parts->lines, "library_bytes",
                               (json_int_t)parts->library, "kept_bytes", (json_int_t)parts->kept,
                               "unexplained_bytes", (json_int_t)rss_unexplained(parts));
    if (parts->shared)
        json_object_set_new(object, "shared_bytes", json_integer(parts->shared));
    return object;
}

json_t *json_rss_object(const struct profile *profile, const struct query *query,
                        const struct summary *summary)
{
    const struct rss_peak *peak = &profile->rss.peak;
    json_t *object = json_pack("{so}", "end", parts_object(&summary->rss));
    if (peak->parts.total && (!query->process || profile->processes.last_id == 1)) {
        json_t *parts = parts_object(&peak->parts);
        double seconds =
            (double)number_max(peak->time_ns - profile->start_ns, 0) / (double)NS_PER_S;
        json_object_set_new(parts, "time_s", json_real(seconds));
        json_object_set_new(object, "peak", parts);
    }
    if (summary->limit_bytes)
        json_object_set_new(object, "limit_bytes", json_integer(summary->limit_bytes));
    return object;
}

static int64_t amount_of(const json_t *object, const char *key, double unit)
{
    return number_max(number_from_double(unit * json_number_value(json_object_get(object, key))),
                      0);
}

static struct rss_parts parts_of(const json_t *object)
{
    return (struct rss_parts){
        .total = amount_of(object, "bytes", 1),
        .lines = amount_of(object, "lines_bytes", 1),
        .library =
            number_add(amount_of(object, "library_bytes", 1), amount_of(object, "shared_bytes", 1)),
        .kept = amount_of(object, "kept_bytes", 1),
    };
}

void json_rss_read(struct profile *profile, const json_t *root, uint32_t process)
{
    const json_t *rss = json_object_get(root, "rss"), *peak = json_object_get(rss, "peak");
    struct rss_parts end = parts_of(json_object_get(rss, "end"));
    timeline_add(profile, process,
                 &(struct delta_entry){.values = {[METRIC_RSS] = end.total,
                                                  [METRIC_RSS_LIBRARY] = end.library,
                                                  [METRIC_RSS_KEPT] = end.kept}});
    int64_t length_ns = profile->now_ns - profile->start_ns;
    profile->rss.peak = (struct rss_peak){
        .bytes = amount_of(json_object_get(root, "totals"), "rss_peak_bytes", 1),
        .time_ns =
            profile->start_ns + number_min(amount_of(peak, "time_s", (double)NS_PER_S), length_ns),
        .parts = parts_of(peak),
    };
    int64_t limit = amount_of(rss, "limit_bytes", 1);
    for (size_t i = 0; limit && i < profile_process_count(profile); i++)
        profile_set_limit(profile, profile_process_at(profile, i)->id, limit, 1);
}
