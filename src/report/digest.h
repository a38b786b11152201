/* What the text and HTML reports say, apart from how they look. */
#pragma once

#include "profile/query/gpu_use.h"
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

/* A list of lines that tells of the GPU. */
struct gpu_section {
    /* For a link to it. */
    const char *id;
    char *title;
    /* The amounts of its lines are nanoseconds, and they have no paths. */
    bool is_time;
    struct peak peak;
};

#define DIGEST_MAX_GPU_SECTIONS 4

struct digest {
    struct profile *profile;
    struct summary summary;
    /* The active lines and functions have trends. Only files worth showing are in `files`. */
    struct table lines, files, functions;
    struct statements statements;
    struct leak_stories leaks;
    struct peak peak;
    /* The most pressing first. Each has lines. */
    struct gpu_section gpu_sections[DIGEST_MAX_GPU_SECTIONS];
    size_t gpu_section_count;
    /* The command; then its totals, its leaks and all that limits trust in them. */
    char *title;
    ARRAY(struct remark) remarks;
    /* Leaks that have none. */
    size_t remarks_left_out;
};

void digest_make(struct digest *digest, struct profile *profile,
                 const struct report_options *options, size_t trend_points);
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

/* For digest_make, once it has its lines. */
void digest_add_gpu_sections(struct digest *digest, const struct query *query);
struct cell digest_gpu_amount(const struct gpu_section *section, int64_t amount);

/* The words on the GPU, each NULL when there is nothing to say. Release them with free(). */
char *digest_gpu_idle(const struct digest *digest, const struct query *query);
char *digest_gpu_memory(const struct digest *digest);
char *digest_gpu_failure(const struct digest *digest, const struct gpu_failures *failures);
