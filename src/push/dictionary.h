/* The tables that pprof and OTLP both use: only what some samples need, each thing once, with an
 * empty entry 0. Text is printable UTF-8 of a length that stores take. */
#pragma once

#include "base/map.h"
#include "push/pool.h"
#include "push/series.h"

/* The entries of the tables, which refer to one another by id. A stack is an array of locations,
 * the innermost first. */
struct function_entry {
    uint32_t name, file, first_line;
};

struct location_entry {
    uint32_t function, line;
};

struct label_entry {
    uint32_t key, value;
};

/* Set the first two, and zero the rest. */
struct dictionary {
    const struct profile *profile;
    /* For each of sent_kinds. */
    char *const *label_keys;

    struct pool strings, functions, locations, stacks, labels;
    /* The profile's frames as locations or labels, and its names as strings. */
    struct map by_frame, by_name;
};

struct sample {
    uint32_t stack, label_count, labels[SENT_KIND_COUNT];
    int64_t value;
};

struct samples {
    ARRAY(struct sample) all;
};

uint32_t dictionary_string(struct dictionary *dictionary, const char *text);

/* One for each stack and set of labels. Free their items. */
struct samples dictionary_samples(struct dictionary *dictionary, const struct series *series);

void dictionary_free(struct dictionary *dictionary);
