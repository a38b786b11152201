/* The history of a line's memory in one process, for the lines that may be leaking. */
#pragma once

#include "profile/model/bounds.h"
#include "profile/model/growth.h"
#include "profile/model/processes.h"

#define SERIES_ROOM (HISTORY_MAX_SLICES + 2)

/* `allocated[i]`, `resident[i]` and `samples[i]` hold from `times_ns[i]` on. They run from the
 * process's start to its end, and leave out the release of its memory as it ends. */
struct memory_series {
    size_t count;
    int64_t times_ns[SERIES_ROOM];
    struct growth_point allocated[SERIES_ROOM], resident[SERIES_ROOM];
    double samples[SERIES_ROOM];
    /* Nanoseconds for which some one thread was on the line, running or not. */
    double occupied[SERIES_ROOM];
    /* Only of a whole process: its RSS less what it has allocated in sight of the hooks. */
    struct growth_point unhooked[SERIES_ROOM];
};

struct memory_step;

struct series_subject {
    uint32_t process, line_id;
    /* What it has grown by of late. */
    int64_t growth;
    struct memory_step *steps;
};

struct series_set {
    const struct profile *profile;
    enum scope scope;
    /* Its `allocated` bytes are those of devices, and none is resident. */
    bool on_gpu;
    /* In order of line. Line 0 stands for all lines of a process together. */
    ARRAY(struct series_subject) subjects;
};

/* Takes the lines that have grown of late, or are in the leak log, in the processes whose ids are
 * keys of `processes`. */
struct series_set series_set_gather(const struct profile *profile, enum scope scope, bool on_gpu,
                                    const struct map *processes);
void series_set_free(struct series_set *set);

/* The sum of `count` subjects, over the life of the first one's process. */
void series_set_read(const struct series_set *set, const struct series_subject *subjects,
                     size_t count, struct memory_series *series);

/* The index of the point in force at that time. */
size_t memory_series_at(const struct memory_series *series, int64_t time_ns);
