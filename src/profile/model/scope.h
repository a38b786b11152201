/* Which code is "your code". */
#pragma once

#include "profile/model/profile.h"

#define PROGRAM_MAX_PACKAGES 8

/* What a process was asked to run, read from its command. Empty when zeroed. */
struct program {
    /* The module of -m, the text of -c, or the script as the command names it; or NULL. */
    char *module, *text, *path;
    /* Where in the command the arguments of those start. */
    size_t arguments_at;
    /* Top packages that are yours although they are installed. See feed/application.h. */
    char *packages[PROGRAM_MAX_PACKAGES];
    /* Its script's file id, once feed/shipped.h has had that read. */
    uint32_t main_file;
    bool project_read;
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

/* Does nothing if the program has it already, or has no room. */
void scope_add_package(struct program *program, struct span package);

/* A path in a command as frames have it; NULL without a directory. Release with free(). */
char *scope_absolute_path(const char *directory, struct span path);

/* A console script, or another that an installer wrote. */
bool scope_is_installed_script(const struct program *program, const char *file);

/* In the standard library, site-packages or dist-packages. */
bool scope_is_installed(const char *file);

/* What a mark on this file applies to: an installed file's top package, any other's folder with
 * its last slash, or a name in angle brackets itself. */
struct span scope_package_of(const char *file);

/* Takes the next of struct profile_options' marks. False when there is none. */
bool scope_next_mark(const char **marks, struct span *package, bool *yours);

/* The default rule, for a Python frame. */
enum frame_origin scope_origin(const struct program *program, const char *file,
                               const char *function, uint32_t first_line);

/* True for "/srv/app.py", and for "<app.py>", whose file is not there or is not that code. */
bool scope_names_python_file(const char *file);

/* The default rule as the options and marks change it. */
bool scope_selects(const struct profile_options *options, const char *file,
                   enum frame_origin origin);

/* Takes the next word of a command. False when there is none. */
bool scope_next_word(struct span *command, struct span *word);
