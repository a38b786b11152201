/* All that belongs to the sampler thread. Every table is bounded, and empty when zeroed. */
#pragma once

#include "sampler/cpu/watch.h"
#include "sampler/gpu/join.h"
#include "sampler/memory/holdings.h"
#include "sampler/stack/codes.h"
#include "sampler/stack/modules.h"
#include "sampler/stack/peer_reader.h"
#include "sampler/stream/definitions.h"
#include "sampler/stream/handover.h"
#include "sampler/stream/link.h"
#include "sampler/stream/task_report.h"
#include "sampler/stream/totals.h"

struct sampler {
    pid_t parent;
    uint64_t key, samples;
    /* When profiling began, and the process's CPU clock then. */
    int64_t start_ns, start_cpu_ns;
    unsigned warnings_sent, restarts;
    atomic_bool has_own_descriptors;
    bool has_connected;

    struct link link;
    struct handover handover;
    struct peer_reader peer;
    struct names names;
    struct codes codes;
    struct stacks stacks;
    struct defined defined;
    struct modules modules;
    struct watches watches;
    struct holdings holdings;
    struct totals totals;
    struct task_report tasks;
    struct gpu_join gpu;
};
