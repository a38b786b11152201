/* Which code is "your code". */
#pragma once

#include "profile/model/profile.h"

/* What a process was asked to run, read from its command. Empty when zeroed. */
struct program {
    /* The top package of -m, and the text of -c; or NULL. */
    char *package, *text;
    /* The module name of a compiled script, as "app" for app.pyc; or NULL. */
    char *script;
    /* One of multiprocessing's own -c commands. */
    bool bootstrap;
    /* The interpreter as the command names it, and as it really is. */
    char *interpreters[2];
};

/* `parent` may be NULL. */
void scope_read_program(struct program *program, const struct record_process *process,
                        const struct program *parent);
void scope_free_program(struct program *program);

/* The default rule, for a Python frame. */
enum frame_origin scope_origin(const struct program *program, const char *file,
                               const char *function, uint32_t first_line);

/* True for "/srv/app.py", and for "<app.py>", whose file is not there or is not that code. */
bool scope_names_python_file(const char *file);

/* The default rule as the options change it. */
bool scope_selects(const struct profile_options *options, const char *file,
                   enum frame_origin origin);

/* Takes the next word of a command. False when there is none. */
bool scope_next_word(struct span *command, struct span *word);
