/* The inside of a profile, for its feeds and queries, and for readers and writers of files. */
#pragma once

#include "profile/model/bounds.h"
#include "profile/model/code.h"
#include "profile/model/history.h"
#include "profile/model/jumps.h"
#include "profile/model/labels.h"
#include "profile/model/leak_log.h"
#include "profile/model/processes.h"
#include "profile/model/stacks.h"

struct stored_block {
    /* With the profile's ids and times. */
    struct record_loop_block record;
    uint64_t changed;
};

/* What a query keeps up to date as slices are sealed. The profile owns it. */
struct slice_listener {
    void (*sealed)(struct slice_listener *listener, const struct profile *profile,
                   const struct slice *slice);
    void (*release)(struct slice_listener *listener);
};

struct profile {
    struct profile_options options;
    /* Names what each scope selects, so that peaks of another selection are not mixed in. */
    char *scope_names[SCOPE_COUNT];
    uint64_t revision, last_feed;

    struct code code;
    struct labels labels;
    struct stacks stacks;
    struct processes processes;

    bool started;
    /* Read from a file, so nothing more comes; and from one without stacks or history. */
    bool closed, totals_only;
    int64_t start_ns, now_ns, mark_ns, calendar_offset_ns;
    /* Of an excerpt: where its baseline ends, and where the recordings that it is from begin. */
    int64_t baseline_ns, origin_ns;
    bool began_earlier;
    /* This machine's clock less the profile's, once a collector has greeted it. */
    bool greeted;
    int64_t local_offset_ns;
    struct history history;
    struct slice open;
    bool open_is_exact;
    /* NULL until query_keep_sums. */
    struct slice_listener *sums;
    /* The queues of encoders. */
    ARRAY(struct history *) subscribers;

    struct span command;
    uint64_t pid, run_changed, run_feed;
    int64_t launch_ns, exit_ns;
    int wait_status;

    ARRAY(uint32_t) peaked_lines;
    uint64_t peaks_changed;
    struct rss_tree rss;
    /* Over all processes; and in the one process that was last asked about. */
    struct leak_findings leaks[SCOPE_COUNT], narrowed_leaks;
    struct leak_log leak_logs[SCOPE_COUNT];
    /* The revision at the last review; and the time of the last that took in running processes. */
    uint64_t leaks_reviewed;
    int64_t leaks_reviewed_ns;
    ARRAY(struct stored_block) blocks;
    uint64_t blocks_changed;
    struct event_log events;
    struct jumps jumps;
    ARRAY(struct notice) notices;
    struct buffer output;
    uint64_t output_end;

    /* File ids. */
    ARRAY(uint32_t) source_requests, source_changes;
    size_t source_requests_taken, source_bytes;
};

static inline const struct stack *model_stack(const struct profile *profile, uint32_t stack)
{
    return &profile->stacks.all.items[stack];
}

/* A stack's innermost frame. */
static inline const struct frame *model_frame(const struct profile *profile, uint32_t stack)
{
    return &profile->code.frames.items[model_stack(profile, stack)->frame];
}

static inline const struct frame *model_charged_frame(const struct profile *profile, uint32_t stack,
                                                      enum scope scope)
{
    return &profile->code.frames.items[model_stack(profile, stack)->charged[scope]];
}

static inline uint32_t model_charged_line(const struct profile *profile, uint32_t stack,
                                          enum scope scope)
{
    return model_charged_frame(profile, stack, scope)->line;
}

static inline uint32_t model_label_path(const struct profile *profile, uint32_t stack)
{
    return profile->stacks.label_paths.items[stack];
}

/* Line 0 stands for all lines together. */
static inline int64_t model_peak(const struct profile *profile, enum ledger_kind kind,
                                 uint32_t line_id, enum scope scope)
{
    const struct line *line = &profile->code.lines.items[line_id];
    return number_max(line->peak[kind][scope], line->held[kind][scope]);
}

void model_set_command(struct profile *profile, struct span command);

/* These tell the user that a table is full, and that costs have lost their owners. */
void model_warn_full(struct profile *profile);
void model_warn_folded(struct profile *profile);

/* Adds a block or, when it has the start of a known one, updates that. */
void model_add_loop_block(struct profile *profile, const struct record_loop_block *block);
