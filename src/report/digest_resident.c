/* The words of the account of resident memory; declared in digest.h. */
#include <stdlib.h>

#include "report/digest.h"
#include "report/page.h"

/* An end within this share of the peak, in all and on lines, would only repeat it. */
#define SAME_SHARE 0.02

static bool is_near(int64_t bytes, int64_t other, int64_t whole)
{
    double margin = SAME_SHARE * (double)whole + BYTES_PER_MB;
    return (double)bytes - (double)other < margin && (double)other - (double)bytes < margin;
}

bool digest_tells_of_end(const struct digest *digest)
{
    const struct rss_parts *end = &digest->summary.rss, *peak = &digest->peak.rss.parts;
    return digest->summary.basis.measured & MEASURED_RESIDENT && end->total &&
           !(is_near(end->total, peak->total, peak->total) &&
             is_near(end->lines, peak->lines, peak->total));
}

char *digest_peak_title(const struct digest *digest)
{
    const struct rss_peak *peak = &digest->peak.rss;
    int64_t time_ns = peak->time_ns - profile_run(digest->profile).start_ns;
    return alloc_format("Resident at the peak: %s, after %s",
                        cell_bytes((double)peak->bytes, false).text, cell_duration(time_ns).text);
}

char *digest_end_title(const struct digest *digest)
{
    return alloc_format("Resident at the end: %s",
                        cell_bytes((double)digest->summary.rss.total, false).text);
}

static void append(char **text, char *more)
{
    char *longer = alloc_format("%s%s", *text, more);
    free(*text);
    free(more);
    *text = longer;
}

char *digest_rss_parts(const struct digest *digest, const struct rss_parts *parts, int64_t total)
{
    struct resident_part named[RESIDENT_MAX_PARTS];
    char *text = alloc_text(span_of(""));
    for (size_t i = 0, count = resident_name_parts(digest->profile, parts, total, named); i < count;
         i++)
        append(&text, alloc_format("%s%s %s", i ? ", " : "",
                                   cell_bytes((double)named[i].bytes, false).text, named[i].name));
    return text;
}

char *digest_peak_path(const struct digest *digest, const struct peak_line *line, size_t rank)
{
    const struct peak_path *path = &line->paths[rank];
    bool all = (double)path->bytes >= 0.99 * (double)line->amount;
    char *text = alloc_text(span_of(all ? "" : cell_bytes((double)path->bytes, false).text));
    for (size_t i = 0; i < path->depth; i++) {
        struct place place = profile_line(digest->profile, path->callers[i]);
        char *where = page_where(&place);
        append(&text, alloc_format("%sfrom %s %s",
                                   i       ? ", "
                                   : *text ? " "
                                           : "",
                                   where, place.function));
        free(where);
    }
    return text;
}
