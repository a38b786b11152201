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

#define DEPTH_UNREACHED (-1)

/* What the instructions before a part leave to it: inline caches, and the top of an argument. */
struct py_code_entry {
    uint32_t skipped, prefix;
};

/* A stretch of a longer bytecode. Instructions are numbered as in the whole. */
struct py_code_part {
    size_t first;
    struct py_code_entry entry;
    /* Called for each path that leads to a later part. */
    void (*leave)(void *context, size_t instruction, int16_t depth);
    void *context;
    /* Results: whether it could be read to its end and, if so, the next part's entry. */
    bool is_read;
    struct py_code_entry next;
};

/* The same for a part, whose `depths` are DEPTH_UNREACHED but where paths enter it. */
size_t py_call_sites_in(const struct py_bytecode *code, struct py_code_part *part,
                        struct py_call_site *sites, size_t capacity);

struct py_handler {
    /* The instructions that it covers, and its own first. */
    uint32_t start, length, target;
    /* As it begins. */
    int16_t depth;
    bool saves_position;
};

/* Takes the next entry of an exception table. False when there is none. */
bool py_next_handler(struct span *table, struct py_handler *handler);

/* The call that an instruction is part of, or NULL. */
struct py_call_site *py_call_site_at(struct py_call_site *sites, size_t count,
                                     uint32_t instruction);
