/* Numbers the labels that samples have seen, by their text, and copies each to the sampler thread.
 *
 * Numbers only go up, and the sampler keeps the texts of the latest. A label that is still in use
 * gets a new number well before its old one is forgotten. So there is no end to the names that a
 * run can have, and no object's address is kept.
 *
 * Context: anywhere. */
#pragma once

#include "sampler/shared/trace.h"

#define KEPT_LABELS 2048
/* For a label that could not be copied. No text has this number. */
#define LABEL_UNCOPIED 1

/* Empty when zeroed. */
struct label_registry {
    _Atomic uint32_t last;
    /* Each word is half of a hash, and a number. */
    _Atomic uint64_t by_text[2 * KEPT_LABELS], by_work[512];
    struct py_hints hints;
};

/* Puts the labels that its naming frames give among a trace's frames, and its call last. */
void label_registry_insert(struct trace *trace, const struct process *process,
                           struct py_reader *reader, bool is_suspended);

/* Puts the regions of a context just inside a trace's outermost frame. */
void label_registry_insert_regions(struct trace *trace, const struct process *process,
                                   struct py_reader *reader, uintptr_t context);

/* For a new sampler, which has none of the texts. */
void label_registry_forget_all(struct label_registry *registry);
