/* The latest readings of the GPUs that processes use. They have no history. */
#pragma once

#include "profile/model/profile.h"

#define PROFILE_MAX_GPUS 64

struct gpu {
    /* Its name is empty, and its process 0. */
    struct record_gpu reading;
    char name[64];
};

struct gpu_list {
    ARRAY(struct gpu) all;
    /* The profile's revision when it last changed. */
    uint64_t changed;
};

/* A device that is no longer present stays in the list, so that every reader hears of that. */
void gpus_set(struct gpu_list *list, const struct record_gpu *record, uint64_t revision);

/* The devices of one process, or for 0 of all, each once and with the processes' parts added up.
 * Those of ended processes have no figures. Returns how many there are. */
size_t gpus_query(const struct profile *profile, uint32_t process,
                  struct gpu gpus[static PROFILE_MAX_GPUS]);
