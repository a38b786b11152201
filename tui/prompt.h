/* What takes the keyboard for a while: a line to type, a question, or the program itself. */
#pragma once

#include "tui/catalog.h"
#include "tui/pen.h"

struct screen;

enum prompt_kind {
    PROMPT_NONE,
    PROMPT_SEARCH,
    PROMPT_FILTER,
    PROMPT_TIME,
    PROMPT_SAVE,
    PROMPT_REPLACE,
    PROMPT_QUIT,
    PROMPT_INJECT,
    PROMPT_PROGRAM,
};

struct prompt {
    enum prompt_kind kind;
    struct label typed;
    /* What Enter takes when nothing was typed. */
    struct label suggestion;
};

void prompt_open(struct screen *screen, enum prompt_kind kind);
void prompt_key(struct screen *screen, int key);
/* Closes a prompt that needs the program. */
void prompt_program_ended(struct screen *screen);
void prompt_draw(const struct screen *screen, struct area footer);
