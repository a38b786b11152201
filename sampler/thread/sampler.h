/* All that belongs to the sampler thread. Every table is bounded, and empty when zeroed. */
#pragma once

#include "sampler/shared/shared.h"
#include "sampler/thread/calls.h"
#include "sampler/thread/cell_report.h"
#include "sampler/thread/codes.h"
#include "sampler/thread/deferred.h"
#include "sampler/thread/definitions.h"
#include "sampler/thread/descriptors.h"
#include "sampler/thread/gpu_idle.h"
#include "sampler/thread/gpu_join.h"
#include "sampler/thread/gpu_memory.h"
#include "sampler/thread/greenlet_count.h"
#include "sampler/thread/holdings.h"
#include "sampler/thread/label_names.h"
#include "sampler/thread/layout_check.h"
#include "sampler/thread/link.h"
#include "sampler/thread/modules.h"
#include "sampler/thread/peer_reader.h"
#include "sampler/thread/resident_memory.h"
#include "sampler/thread/rights_check.h"
#include "sampler/thread/signed_stacks.h"
#include "sampler/thread/task_report.h"
#include "sampler/thread/totals.h"
#include "sampler/thread/type_report.h"
#include "sampler/thread/watch.h"

struct sampler {
    struct process *process;
    /* The two parts of it that are most used. */
    struct shared *shared;
    const struct interpreter *interpreter;

    pid_t parent;
    uint64_t key, samples, random;
    /* When profiling began, and the process's CPU clock then. */
    int64_t start_ns, start_cpu_ns;
    unsigned warnings_sent, restarts;
    bool has_connected;

    struct link link;
    struct rights_check rights;
    struct layout_check layout;
    struct peer_reader peer;
    struct names names;
    struct codes codes;
    struct label_names labels;
    struct stacks stacks;
    struct signed_stacks signed_stacks;
    struct calls calls;
    struct defined defined;
    struct modules modules;
    struct watches watches;
    struct holdings holdings;
    struct deferred deferred;
    struct totals totals;
    struct task_report tasks;
    struct greenlet_count greenlets;
    struct type_report types;
    struct cell_report cells;
    struct gpu_join gpu;
    struct gpu_windows gpu_windows;
    struct trail gpu_trails[MAX_TRAILS];
    struct gpu_idle gpu_idle;
    struct gpu_memory gpu_memory;
    struct resident_memory resident;
};
