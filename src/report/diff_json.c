/* A comparison as JSON; declared in diff_report.h. */
#include "profile/model/scope.h"
#include "report/diff_report.h"
#include "report/json.h"

#define JSON_DIFF_FORMAT "pytop-diff"
#define JSON_DIFF_VERSION 1

static const struct {
    const char *name;
    bool seconds;
    /* Where the totals have another figure than a sum of lines. */
    const char *total_name;
} fields[DIFF_MEASURE_COUNT] = {
    [DIFF_CPU] = {"cpu_s", true, NULL},
    [DIFF_WAIT] = {"wait_s", true, NULL},
    [DIFF_AWAIT] = {"await_s", true, NULL},
    [DIFF_GPU] = {"gpu_s", true, NULL},
    [DIFF_GPU_IDLE] = {"gpu_idle_s", true, NULL},
    [DIFF_PEAK] = {"peak_bytes", false, NULL},
    [DIFF_NET] = {"live_bytes", false, NULL},
    [DIFF_ALLOC] = {"alloc_bytes", false, NULL},
    [DIFF_COPY] = {"copy_bytes", false, NULL},
    [DIFF_RSS_PEAK] = {"resident_peak_bytes", false, "rss_peak_bytes"},
    [DIFF_RESIDENT] = {"resident_bytes", false, NULL},
    [DIFF_GPU_PEAK] = {"gpu_peak_bytes", false, NULL},
    [DIFF_GPU_LIVE] = {"gpu_live_bytes", false, NULL},
};

static json_t *amount(enum diff_measure measure, double value)
{
    return fields[measure].seconds ? json_real(value) : json_integer(number_from_double(value));
}

static json_t *with_changes(json_t *object, const struct diff_change changes[DIFF_MEASURE_COUNT],
                            bool totals)
{
    for (int measure = 0; measure < DIFF_MEASURE_COUNT; measure++) {
        const struct diff_change *change = &changes[measure];
        const char *name = totals ? fields[measure].total_name : NULL;
        if (change->verdict != DIFF_UNMEASURED)
            json_object_set_new(object, name ? name : fields[measure].name,
                                json_pack("{so so ss}", "before", amount(measure, change->before),
                                          "after", amount(measure, change->after), "verdict",
                                          diff_verdict_name(change->verdict)));
    }
    return object;
}

static json_t *side_object(const struct profile *profile)
{
    struct run run = profile_run(profile);
    json_t *command = json_array(), *warnings = json_array();
    for (struct span word; scope_next_word(&run.command, &word);)
        json_array_append_new(command, json_from_bytes(word));
    for (size_t i = 0; i < profile_notice_count(profile); i++) {
        const struct notice *notice = profile_notice_at(profile, i);
        if (notice->kind != NOTICE_INFO)
            json_array_append_new(warnings, json_from_bytes(span_of(notice->text)));
    }
    return json_pack("{so sf so}", "command", command, "elapsed_s",
                     (double)(run.now_ns - run.start_ns) / (double)NS_PER_S, "warnings", warnings);
}

static json_t *place_or_null(const struct place *place, bool line)
{
    if (!place->file)
        return json_null();
    if (place->kind == FRAME_LABEL)
        return json_pack("{so so}", "kind", json_from_bytes(span_of(place->file)), "name",
                         json_from_bytes(span_of(place->function)));
    return json_pack("{so so* so}", "file", json_from_bytes(span_of(place->file)), "line",
                     line ? json_integer(place->line) : NULL, "function",
                     json_from_bytes(span_of(place->function)));
}

static bool write_field(FILE *out, const char *name, json_t *value)
{
    fprintf(out, ",\n\"%s\": ", name);
    return json_put(out, value);
}

/* Row by row, so that a large comparison never exists as one tree. */
static bool write_rows(FILE *out, const char *name, const struct diff_row *rows, size_t count)
{
    bool written = true, lines = strcmp(name, "lines") == 0;
    fprintf(out, ",\n\"%s\": [", name);
    for (size_t i = 0; written && i < count; i++) {
        json_t *places = json_pack("{so so}", "before", place_or_null(&rows[i].before, lines),
                                   "after", place_or_null(&rows[i].after, lines));
        fputs(i ? ",\n" : "\n", out);
        written = json_put(out, with_changes(places, rows[i].changes, false));
    }
    fputs("\n]", out);
    return written;
}

bool diff_report_json(FILE *out, const struct diff *diff, const struct report_options *options)
{
    (void)options;
    fprintf(out, "{\n\"format\": \"%s\",\n\"version\": %d", JSON_DIFF_FORMAT, JSON_DIFF_VERSION);
    return write_field(out, "before", side_object(diff->before)) &&
           write_field(out, "after", side_object(diff->after)) &&
           write_field(out, "totals", with_changes(json_object(), diff->totals, true)) &&
           write_rows(out, "labels", diff->labels.items, diff->labels.count) &&
           write_rows(out, "functions", diff->functions.items, diff->functions.count) &&
           write_rows(out, "lines", diff->lines.items, diff->lines.count) &&
           fputs("\n}\n", out) >= 0;
}
