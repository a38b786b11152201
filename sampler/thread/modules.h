/* The process's executable mappings, and whose code each is. Empty when zeroed.
 *
 * Context: the sampler thread. It never takes the loader's locks, which a fork could leave held. */
#pragma once

#include "sampler/shared/interpreter.h"
#include "wire/record.h"

#define MAX_MODULES 2048

struct module {
    struct range range;
    uint64_t inode;
    enum module_role role;
    bool sent;
};

struct modules {
    /* In order of address. */
    struct module all[MAX_MODULES], before[MAX_MODULES];
    size_t count;
    /* A hash of the loader's list when the mappings were last read. */
    uint64_t loaded;
    int64_t next_check_ns;
    /* The end of the loader's list at the last check, or 0. */
    uintptr_t last_entry;
    bool all_sent;
};

struct sampler;

/* Reads the mappings again, and tells the collector, if libraries have come or gone. */
void modules_refresh(struct sampler *sampler, int64_t now_ns);

/* The same, but at once if a library has been added: for a look that will not be repeated. */
void modules_catch_up(struct sampler *sampler, int64_t now_ns);

/* The collector is a new one. */
void modules_resend(struct modules *modules);

const struct module *modules_find(const struct modules *modules, uintptr_t address);

/* A bit, by hash, for each foreign module that one of the words points into. */
uint64_t modules_mask(const struct modules *modules, const uintptr_t *words, size_t count);
