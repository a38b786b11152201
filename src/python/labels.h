/* Reads the labels of a stack from the locals of its frameworks' frames; see label_rules.h. */
#pragma once

#include "python/frame.h"
#include "python/path.h"
#include "wire/label.h"

/* A longer name is cut. */
#define MAX_LABEL_SIZE 248
#define MAX_NAMING_FRAMES 48

/* What a code object has to do with labels. Zeroed if nothing. */
struct label_site {
    /* One more than the index of its rule. */
    _Alignas(4) uint8_t rule;
    /* Indexes of the rule's locals. */
    uint8_t local, request, call;
};

struct naming_frame {
    uintptr_t address;
    struct label_site site;
    /* For the caller: where the frame is in its stack. */
    uint32_t position;
    /* The result: the label that goes under this frame, or 0. */
    uint32_t label;
    enum label_kind kind;
};

/* Innermost first. */
struct naming_frames {
    uint32_t count;
    struct naming_frame all[MAX_NAMING_FRAMES];
};

struct labeller {
    struct py_reader *reader;
    struct py_hints *hints;
    struct label_site (*site_of)(struct labeller *labeller, uintptr_t code);
    /* Copies a name, and gives it a number other than 0. */
    uint32_t (*number)(struct labeller *labeller, enum label_kind kind, struct span name);
    /* These keep the label, or 0, that a thread's piece of work was found to have. They are used
     * only if the reader has a thread. */
    bool (*recall)(struct labeller *labeller, uint64_t work, uint32_t *label);
    void (*remember)(struct labeller *labeller, uint64_t work, uint32_t label);
    /* Room for the frames of a task that a thread works for. A hook has little stack to spare. */
    struct naming_frames *followed;
    /* Goes up by the frames that are read of other stacks. */
    uint32_t walked;
};

struct label_site label_site_find(struct py_reader *reader, uintptr_t code, struct span file,
                                  struct span function);

/* When there are too many, those at both ends stay. */
void labels_add_frame(struct naming_frames *frames, uintptr_t address, struct label_site site,
                      uint32_t position);

/* For a thread's frames. */
void labels_read(struct labeller *labeller, struct naming_frames *frames);

/* For a suspended task's, which were added from the outermost. They end up innermost first. */
void labels_read_suspended(struct labeller *labeller, struct naming_frames *frames);

struct label_call {
    enum label_kind kind;
    /* A hash; 0 if the calls of these labels cannot be told apart. */
    uint64_t id;
};

/* Which request or job the frames are in, once their labels have been read. */
struct label_call labels_read_call(struct labeller *labeller, const struct naming_frames *frames);
