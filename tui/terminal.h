/* The user's terminal: taken over for the screen, and given back however pytop ends. */
#pragma once

#include "base/error.h"
#include "tui/pen.h"

struct terminal;

enum input_kind {
    INPUT_KEY,
    INPUT_CLICK,
    INPUT_WHEEL_UP,
    INPUT_WHEEL_DOWN,
    INPUT_RESIZE,
};

struct input {
    enum input_kind kind;
    int key;
    int y, x;
};

enum wakeup {
    WAKEUP_NORMAL,
    /* And there is no input. */
    WAKEUP_OTHER_READY,
    WAKEUP_HANGUP,
};

/* NULL on failure. */
struct terminal *terminal_open(bool mouse, struct error *error);
void terminal_close(struct terminal *terminal);

/* Waits for input, or for `other` (which may be -1) to be readable. A negative time is for ever. */
enum wakeup terminal_wait(const struct terminal *terminal, int other, int64_t timeout_ns);
/* Never waits. */
bool terminal_read(struct input *input);

/* A frame is drawn whole between these two, and only what changed is sent. */
struct area terminal_begin_frame(void);
void terminal_end_frame(void);
void terminal_repaint(void);

void terminal_suspend(void);
/* Lends the terminal to a command. Returns its wait status, or -1 with errno set. */
int terminal_run(struct terminal *terminal, char *const arguments[]);
