/* Where each call in some bytecode keeps its callee.
 *
 * A running frame does not record its stack depth, so it is worked out from the opcodes' effects.
 * Any bytes are safe. */
#pragma once

#include "python/layout.h"

struct py_call_site {
    /* In instructions, inline caches included. */
    uint32_t start;
    uint16_t length;
    /* The callee is in this slot of the value stack or, if that is null, in the next. */
    uint16_t slot;
    /* What its callee was when last seen. */
    bool called_python;
    /* The last static C type that it called an instance of, which saves reading the type again. */
    uintptr_t native_type;
};

struct py_bytecode {
    const struct py_layout *layout;
    struct span instructions, handlers;
    /* Scratch: one for each instruction. */
    int16_t *depths;
};

/* Returns how many calls there are, and stores those that fit. Calls after an instruction that
 * tracing has replaced are not found. */
size_t py_call_sites(const struct py_bytecode *code, struct py_call_site *sites, size_t capacity);

/* The call that an instruction is part of, or NULL. */
struct py_call_site *py_call_site_at(struct py_call_site *sites, size_t count,
                                     uint32_t instruction);
