/* The texts of the latest labels; see shared/label_registry.h. Empty when zeroed.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/shared/label_registry.h"
#include "sampler/thread/names.h"

struct label_names {
    struct {
        uint32_t label, size;
        uint8_t text[MAX_LABEL_SIZE];
    } all[KEPT_LABELS];
};

void label_names_learn(struct label_names *labels, const struct label_event *event);

/* The frame of a label, or of LABEL_OTHERS if its text is lost. 0 if there is room for neither. */
uint32_t label_names_frame(const struct label_names *labels, struct names *names,
                           struct raw_frame raw);
