/* Just enough of Python's tokens to colour a line. */
#pragma once

#include "base/span.h"

enum syntax_kind {
    SYNTAX_PLAIN,
    SYNTAX_KEYWORD,
    /* The name after `def` or `class`, or a decorator. */
    SYNTAX_DEFINITION,
    SYNTAX_STRING,
    SYNTAX_NUMBER,
    SYNTAX_COMMENT,
    SYNTAX_KIND_COUNT
};

/* A string that is still open; none when zeroed. */
struct syntax_state {
    char quote;
    bool triple;
};

/* Start one with `rest` and `state` from a line. */
struct syntax_scanner {
    const char *rest;
    struct syntax_state state;
    bool started, defining;
};

struct syntax_token {
    enum syntax_kind kind;
    struct span text;
};

/* The tokens cover the whole line, spaces included. Returns false at its end. */
bool syntax_next(struct syntax_scanner *scanner, struct syntax_token *token);

/* The state in which the next line starts. */
struct syntax_state syntax_after(const char *line, struct syntax_state state);
