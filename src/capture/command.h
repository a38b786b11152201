/* From the words that the user typed to a file and its arguments. */
#pragma once

#include "base/error.h"

/* pytop's own exit codes, as env has them. */
enum {
    EXIT_PYTOP_FAILED = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

struct command {
    char *executable;
    /* Ended by NULL. */
    char **words;
};

/* Puts Python in front of a script, -m or -c, and searches PATH. Returns 0 or an exit code. */
int command_resolve(struct command *command, char *const *words, struct error *error);
void command_free(struct command *command);

/* Explains a failed exec, and returns the exit code for it. */
int command_explain(const struct command *command, int cause, struct error *error);

/* What a script's #! line runs, looking through env; NULL for any other file. */
char *command_interpreter(const char *path);
