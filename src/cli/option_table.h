/* Every option, in the order of --help. */
#pragma once

#include "cli/options.h"

enum option_type {
    /* It only chooses the mode. */
    OPTION_MODE,
    /* By the type of the field: bool, const char *, struct words, and double for the last three. */
    OPTION_FLAG,
    OPTION_TEXT,
    OPTION_LIST,
    OPTION_NUMBER,
    OPTION_WHOLE_NUMBER,
    OPTION_SIZE,
};

struct option_spec {
    /* Starts a part of --help. */
    const char *heading;
    const char *name;
    /* What --help calls its value. */
    const char *value;
    const char *help;
    size_t field;
    double low, high;
    enum option_type type;
    /* The mode that it chooses; and the only modes that it fits, 0 for all. */
    enum mode chooses;
    unsigned fits;
    char letter;
    /* A text whose first value a second must not replace in silence. */
    bool once;
};

extern const struct option_spec option_table[];
extern const size_t option_count;
/* How --help starts. */
extern const char option_usage[];
