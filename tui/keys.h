/* Keys map to requests. One table gives both the bindings and the help. */
#pragma once

#include "base/span.h"

enum request {
    REQUEST_NONE,

    REQUEST_UP,
    REQUEST_DOWN,
    REQUEST_LEFT,
    REQUEST_RIGHT,
    REQUEST_PAGE_UP,
    REQUEST_PAGE_DOWN,
    REQUEST_FIRST,
    REQUEST_LAST,
    REQUEST_ENTER,
    REQUEST_BACK,

    /* A digit. The help puts those that have a tab before its label. */
    REQUEST_VIEW,
    REQUEST_NEXT_VIEW,
    REQUEST_PREVIOUS_VIEW,

    REQUEST_SEARCH,
    REQUEST_NEXT_MATCH,
    REQUEST_PREVIOUS_MATCH,
    REQUEST_FILTER,

    REQUEST_SORT_NEXT,
    REQUEST_SORT_PREVIOUS,
    REQUEST_SORT_CPU,
    REQUEST_SORT_MEMORY,
    REQUEST_SORT_WALL,
    REQUEST_INVERT,
    REQUEST_REDUCED,
    REQUEST_SCOPE,
    REQUEST_UNIT,
    REQUEST_CALLEES,
    REQUEST_FOLD,
    REQUEST_YOURS,
    REQUEST_PEAK,

    REQUEST_WINDOW,
    REQUEST_MARK,
    REQUEST_EARLIER,
    REQUEST_LATER,
    REQUEST_PAUSE,

    REQUEST_DUMP,
    REQUEST_VALUES,
    REQUEST_EVENTS,
    REQUEST_GO_TO,
    REQUEST_COMPARE,

    REQUEST_NEXT_HOT,
    REQUEST_PREVIOUS_HOT,
    REQUEST_NEXT_FILE,
    REQUEST_PREVIOUS_FILE,
    REQUEST_TYPE,

    REQUEST_EDIT,
    REQUEST_SAVE,
    REQUEST_INJECT,
    REQUEST_HELP,
    REQUEST_QUIT,
    REQUEST_REDRAW,
    REQUEST_SUSPEND,

    REQUEST_COUNT
};

/* A key is a character, or one of curses' KEY_ codes negated, so that the two cannot collide. */
#define FUNCTION_KEY(code) (-(code))
#define CONTROL_KEY(letter) ((letter)&0x1f)
#define ESCAPE_KEY 0x1b
#define DELETE_KEY 0x7f

struct binding {
    int keys[9];
    /* Set where a new part of the help starts. */
    const char *section;
    /* NULL where the row above speaks for this one too. */
    const char *label, *help;
};

const struct binding *keys_binding(enum request request);
enum request keys_request(int key);
bool keys_is_enter(int key);
bool keys_is_backspace(int key);

/* What a terminal would send for `key`; empty if that is not known. */
struct span keys_bytes(int key, char storage[static 4]);
