#include "profile/model/leak_findings.h"

#include <stdlib.h>

#include "base/number.h"

static int compare_leaks(const void *left, const void *right)
{
    const struct leak *a = left, *b = right;
    int order = (b->likelihood >= LEAK_REPORTED_FROM) - (a->likelihood >= LEAK_REPORTED_FROM);
    if (!order)
        order = NUMBER_ORDER(b->bytes_per_s, a->bytes_per_s);
    return order ? order : NUMBER_ORDER(a->line_id, b->line_id);
}

void leak_findings_index(struct leak_findings *findings)
{
    if (findings->all.count)
        qsort(findings->all.items, findings->all.count, sizeof(struct leak), compare_leaks);
    findings->reported = 0;
    map_free(&findings->places);
    for (size_t i = 0; i < findings->all.count; i++) {
        findings->reported += findings->all.items[i].likelihood >= LEAK_REPORTED_FROM;
        map_set(&findings->places, findings->all.items[i].line_id, (int64_t)i + 1);
    }
}
