/* Interned names, files, functions, lines and frames. Item 0 of every array stands for none. */
#pragma once

#include <time.h>

#include "base/index.h"
#include "base/map.h"
#include "profile/model/file_text.h"

struct name {
    char *text;
    /* The file of this name, if there is one. */
    uint32_t file;
};

struct file {
    uint32_t name;
    enum frame_kind kind;
    bool yours;
    /* Yours by the options or by default: its source is worth more room. */
    bool wanted;
    /* It has no file, or one that was written while the program ran. */
    bool generated;
    /* A function that a worker was sent has proved to be this file's. */
    bool shipped;
    /* The date of the file on disk when it was read. */
    struct timespec modified;
    /* The process for whose sake its source was asked for. */
    uint32_t requested_by;
    /* Its lines, linked by `next_in_file`. */
    uint32_t first_line;
    struct file_text source;
};

/* How well a line's function is known. A better way replaces a worse one. */
enum naming {
    NAMING_NONE,
    NAMING_BY_CALLER,
    NAMING_BY_SOURCE,
    NAMING_BY_QUALIFIER,
    NAMING_BY_FRAME,
};

/* The kinds of memory that a line can hold. */
enum ledger_kind {
    LEDGER_LIVE,
    LEDGER_RESIDENT,
    LEDGER_GPU,
    LEDGER_KIND_COUNT
};

struct line {
    /* The frame that best stands for it. */
    uint32_t frame;
    uint32_t function_name, next_in_file;
    enum naming naming;
    int64_t held[LEDGER_KIND_COUNT][SCOPE_COUNT], peak[LEDGER_KIND_COUNT][SCOPE_COUNT];
    /* The profile's revision when a peak last rose. */
    uint64_t peak_changed;
};

struct frame_key {
    /* Name ids. */
    uint32_t file_name, function_name;
    uint32_t number, first_line;
    uint32_t kind, origin;
};

struct frame {
    struct frame_key key;
    /* A label has only its `label`, and code has all but that. */
    uint32_t file, line, function, label;
    bool yours, importer;
};

struct code {
    ARRAY(struct name) names;
    ARRAY(struct file) files;
    ARRAY(struct line) lines;
    /* Each function's first frame. */
    ARRAY(uint32_t) functions;
    ARRAY(struct frame) frames;
    struct index name_index, frame_index, function_index;
    struct map line_by_place;
    size_t name_bytes;
    /* The parts of the names and frames that are labels', which have bounds of their own. */
    size_t label_bytes, label_frames;
    /* What is given once a table is full. */
    uint32_t omitted_name, omitted_frame;
};

void code_init(struct profile *profile);
void code_free(struct code *code);

/* A name ends at its first NUL. The empty one is 0. */
uint32_t code_name(struct profile *profile, struct span text);
uint32_t code_file(struct profile *profile, uint32_t name);
uint32_t code_frame(struct profile *profile, struct frame_key key);

/* For labels.c, which has checked that it is new and that there is room. */
uint32_t code_add_label(struct code *code, const char *file, const char *name, uint32_t label);

/* These add nothing, and give 0 for what is not there. */
uint32_t code_find_name(const struct code *code, struct span text);
uint32_t code_find_frame(const struct code *code, const struct frame_key *key);

/* Of names or of frames. */
bool code_is_half_full(const struct code *code);

static inline const char *code_text(const struct code *code, uint32_t name)
{
    return code->names.items[name].text;
}

/* With the frame's own function. */
struct place code_frame_place(const struct code *code, uint32_t frame);

/* Two ways to find the function around a lambda or comprehension whose name does not say. */
void code_name_lines(struct profile *profile, uint32_t file_id);
void code_name_by_caller(struct code *code, uint32_t frame, uint32_t caller);
