/* Interned stacks. A stack's id is always above its parent's, so one sweep visits a whole tree. */
#pragma once

#include "base/index.h"
#include "profile/model/profile.h"

struct stack {
    uint32_t parent;
    uint32_t frame : 29;
    /* A frame of your code is on it. */
    uint32_t yours : 1;
    /* An import is under way below the innermost such frame. */
    uint32_t importing : 1;
    /* Its function is also that of a frame further out. */
    uint32_t recursive : 1;
    /* The frame that its costs go to, by scope. */
    uint32_t charged[SCOPE_COUNT];
};

struct stacks {
    ARRAY(struct stack) all;
    /* By stack; see labels.h. Apart from `all`, since most queries need only one of the two. */
    ARRAY(uint32_t) label_paths;
    struct index index;
    /* A root that stands for frames that there was no room for. */
    uint32_t omitted;
};

void stacks_init(struct profile *profile);
void stacks_free(struct stacks *stacks);

/* Once the table is full, a new stack keeps only its labels and its charged frames. */
uint32_t stacks_intern(struct profile *profile, uint32_t parent, uint32_t frame);
uint32_t stacks_shorten(struct profile *profile, uint32_t parent, uint32_t frame);

/* 0 if it is not there. */
uint32_t stacks_find(const struct stacks *stacks, uint32_t parent, uint32_t frame);

/* After a change in which frames are yours. Its parent must have been recharged. */
void stacks_recharge(struct profile *profile, uint32_t id);
