/* Where every thread and task of some processes is now. They are read from outside and never
 * stopped. docs/incidents.md describes the JSON. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "profile/model/profile.h"

struct images;

struct dump_subject {
    /* As the caller numbers it. */
    pid_t pid;
    /* The profile's id for it, which tells how long its threads have waited; or 0. */
    uint32_t process;
    /* Only then are its C frames shown, since those of a running thread come from its samples. */
    bool has_agent;
};

struct dump_request {
    const struct dump_subject *subjects;
    size_t count;
    /* NULL if no subject has a `process`. */
    const struct profile *profile;
    /* NULL for no C frames. */
    struct images *images;
    bool locals;
    /* Leaves out tasks, source and what descriptors lead to, for a quick look for hangs. */
    bool only_hangs;
    /* Does not stay to see whether the GIL's holder is stuck. */
    bool skips_gil;
};

/* An array with an object for each subject that is Python. One that cannot be read has "error". */
json_t *dump_processes(const struct dump_request *request);

/* The object for a process of the profile that the caller cannot see. */
json_t *dump_out_of_reach(const struct process *process);
