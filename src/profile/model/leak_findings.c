#include "profile/model/leak_findings.h"

#include <math.h>
#include <stdlib.h>

#include "base/number.h"

static int compare_leaks(const void *left, const void *right)
{
    const struct leak *a = left, *b = right;
    int order = (b->likelihood >= LEAK_REPORTED_FROM) - (a->likelihood >= LEAK_REPORTED_FROM);
    if (!order)
        order = NUMBER_ORDER(b->bytes_per_s, a->bytes_per_s);
    return order ? order : NUMBER_ORDER(leak_key(a), leak_key(b));
}

void leak_findings_index(struct leak_findings *findings)
{
    if (findings->all.count)
        qsort(findings->all.items, findings->all.count, sizeof(struct leak), compare_leaks);
    findings->reported = 0;
    map_free(&findings->places);
    for (size_t i = 0; i < findings->all.count; i++) {
        findings->reported += findings->all.items[i].likelihood >= LEAK_REPORTED_FROM;
        map_set(&findings->places, leak_key(&findings->all.items[i]), (int64_t)i + 1);
    }
}

void leak_findings_free(struct leak_findings *findings)
{
    free(findings->all.items);
    map_free(&findings->places);
}

void leak_add(struct leak *sum, const struct leak *leak)
{
    sum->line_id = leak->line_id;
    sum->on_gpu = leak->on_gpu;
    sum->likelihood = fmax(sum->likelihood, leak->likelihood);
    sum->bytes_per_s += leak->bytes_per_s;
    sum->span_ns = number_max(sum->span_ns, leak->span_ns);
    number_grow(&sum->grown_bytes, leak->grown_bytes);
    number_grow(&sum->blocks_born, leak->blocks_born);
    number_grow(&sum->blocks_freed, leak->blocks_freed);
}
