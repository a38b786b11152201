/* The processes of a profile and their threads: their lives, and when their memory is released. */
#pragma once

#include "base/map.h"
#include "profile/model/audit.h"
#include "profile/model/gpu_memory.h"
#include "profile/model/gpus.h"
#include "profile/model/object_types.h"
#include "profile/model/rss.h"
#include "profile/model/scope.h"

struct waiting_tasks {
    uint32_t stack;
    int64_t count;
};

struct member {
    struct process process;
    uint64_t key;
    /* The start of its first image, before any exec. */
    int64_t born_ns, heard_ns;
    /* The feed that speaks for it. */
    uint64_t feed;
    struct program program;
    /* Bytes by stack. Not kept by a viewer. */
    struct map live;
    struct rss_account rss;
    struct gpu_memory gpu_memory;
    /* Not kept by a viewer. */
    struct audit audit;
    /* It has ended, but keeps its bytes since it may have been the program itself. */
    bool lingering;
    /* Its end is only that of a viewer's stream. */
    bool is_cut_off;
    /* Kept until its leaks have been judged for the last time, after its end. */
    struct type_tally types;
    bool leaks_are_final;
    ARRAY(struct waiting_tasks) tasks;
    struct gpu_list gpus;
    /* The profile's revisions at which these last changed, for encoders. */
    uint64_t defined, threads_changed, status_changed, title_changed, tasks_changed;
    uint64_t ending_changed;
};

struct processes {
    /* In order of id. */
    ARRAY(struct member *) members;
    uint32_t last_id;
    size_t live, threads, lingering;
    /* The profile's revision when one last ended, or more was learned of how. */
    uint64_t last_ended;
    /* Of processes that are no longer listed. */
    uint64_t samples, dropped_samples;
    struct audit_finding unlisted_finding;
    unsigned measured, flags;
    /* Of those that were there before watching began: when the last was met, and the oldest's age.
     */
    int64_t attached_ns, age_ns;
};

/* NULL when it is not listed. */
struct member *processes_find(const struct profile *profile, uint32_t id);

/* Adds a process or resumes it. The record's start and host must already be the profile's.
 * `relayed` says that it comes from a collector, which releases memory itself. */
struct member *processes_start(struct profile *profile, const struct record_process *record,
                               bool relayed);

/* May unlist, and so free, any process that has ended, this one too. */
void processes_end(struct profile *profile, struct member *member, int64_t time_ns);

/* The launched command has ended, which may tell what killed its process. */
void processes_see_run_end(struct profile *profile);

/* These bits of enum measured hold from now on. `member` may be NULL. */
void processes_measure(struct profile *profile, struct member *member, unsigned measured);

/* See audit_close. */
void processes_close_audit(struct profile *profile, struct member *member,
                           enum unattributed_cause cause);

/* Releases the bytes of ended processes once it is clear that the program goes on without them. */
void processes_release_lingering(struct profile *profile);

void processes_set_thread(struct profile *profile, struct member *member,
                          const struct record_thread *record);

/* Follows how long a thread has waited. `entry` has the profile's ids. */
void processes_see_thread_cost(const struct profile *profile, struct member *member,
                               const struct delta_entry *entry);
void processes_free(struct processes *processes);
