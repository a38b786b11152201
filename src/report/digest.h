/* What the text and HTML reports say, apart from how they look. */
#pragma once

#include "profile/query/leak_stories.h"
#include "profile/query/resident.h"
#include "profile/query/statements.h"
#include "profile/query/summary.h"
#include "report/report.h"

#define DIGEST_TOP_LINES 5

enum remark_kind {
    REMARK_FIGURES,
    /* The figures of memory, which go with its trend. */
    REMARK_MEMORY,
    REMARK_WARNING,
};

/* A short report shows only the first few remarks of all but the first of these. */
enum remark_topic {
    TOPIC_GENERAL,
    TOPIC_LEAK,
    TOPIC_LOOP,
    TOPIC_HINT,
    TOPIC_EVENT,
    TOPIC_COUNT
};

struct remark {
    enum remark_kind kind;
    /* Not yet safe to show. */
    char *text;
    enum remark_topic topic;
    /* The line that it is about, or 0. */
    uint32_t line_id;
};

struct digest {
    struct profile *profile;
    struct summary summary;
    /* The active lines and functions have trends. Only files worth showing are in `files`. */
    struct table lines, files, functions;
    struct statements statements;
    struct leak_stories leaks;
    struct peak peak;
    /* The command; then its totals, its leaks and all that limits trust in them. */
    char *title;
    ARRAY(struct remark) remarks;
    /* Leaks that have none. */
    size_t remarks_left_out;
};

void digest_make(struct digest *digest, struct profile *profile, const struct query *query,
                 size_t trend_points);
void digest_free(struct digest *digest);

/* Whether any line of your code has a cost. */
bool digest_has_yours(const struct digest *digest);

/* A file of libraries, or one with little text, is always shown reduced. */
bool digest_reduces(const struct digest *digest, const struct row *file, bool asked);

/* "edited since the program started" and the like; "" when the source is sound. */
const char *digest_source_note(const struct digest *digest, const struct row *file);

/* Whether the resident size at the end is measured, and another story than that of the peak. */
bool digest_tells_of_end(const struct digest *digest);

/* The words of the account of resident memory. Release them with free(). */
char *digest_peak_title(const struct digest *digest);
char *digest_end_title(const struct digest *digest);
char *digest_rss_parts(const struct digest *digest, const struct rss_parts *parts, int64_t total);
char *digest_peak_path(const struct digest *digest, const struct peak_line *line, size_t rank);
