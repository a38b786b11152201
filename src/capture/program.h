/* Starting the user's command with the agent, and otherwise as if pytop were not there. */
#pragma once

#include <signal.h>

#include "base/buffer.h"
#include "capture/command.h"
#include "capture/preload.h"

struct agent_settings {
    /* 0 for the default. */
    int rate_hz;
    bool cpu_only, no_signals, no_gpu;
};

struct program {
    struct command command;
    /* The command's words as a record carries them. */
    struct buffer words;
    char *agent;
    struct agent_settings settings;
    enum preload_verdict verdict;
    struct error verdict_reason;
    /* What pytop inherited and has to change for itself. */
    sigset_t mask;
    struct sigaction on_child;
};

/* Call this before any signal is blocked. Returns 0 or an exit code. */
int program_prepare(struct program *program, char *const *words, struct agent_settings settings,
                    struct error *error);
void program_free(struct program *program);

/* Returns 0 or an exit code. `terminal` is -1, or the caller's controlling pty: the program
 * becomes its foreground job, and has it for each standard stream that is a terminal. */
int program_start(const struct program *program, const char *socket, int terminal, pid_t *pid,
                  struct error *error);
