/* The C frames of a sample: whose they are, and what to call them. */
#pragma once

#include "profile/feed/feed.h"
#include "symbols/unwinder.h"

#define NATIVE_STACK_MAX_DEPTH 128

/* Valid until the module map next changes. */
struct native_stack {
    /* Innermost first, up to the interpreter's evaluation function and without the agent's. */
    struct location frames[NATIVE_STACK_MAX_DEPTH];
    size_t count;
    /* One of them is in a foreign module, which makes the sample native time. */
    bool foreign;
};

/* Also stops where the sample's bytes end, and at code that is in no module or has no file. */
void native_stack_unwind(struct native_stack *stack, struct unwinder *unwinder,
                         struct module_map *modules, const struct record_native_sample *sample);

/* Outermost first, and few: each function once, a run without symbols as one frame that is named
 * after its library, and none of the interpreter's machinery for making the call. */
size_t native_stack_name(const struct native_stack *stack,
                         struct native_frame frames[static NATIVE_STACK_MAX_DEPTH]);
