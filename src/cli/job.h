/* What every mode that shows or writes a profile starts from. */
#pragma once

#include "capture/program.h"
#include "cli/outputs.h"
#include "tui/tui.h"

struct job {
    const struct options *options;
    struct profile *profile;
    struct outputs outputs;
    /* NULL without --record-dir. */
    struct recorder *recorder;
    /* NULL unless it pushes. */
    struct pusher *pusher;
    /* How many of the profile's notices have been looked at for errors to print. */
    size_t notices_told;
    /* Only when launching. */
    struct program program;
    /* With plain -p: the screen may offer the agent; and the user has taken that up. */
    bool can_inject, wants_agent;
};

/* Finds every mistake that it can before anything starts. Returns 0 or an exit code; call job_free
 * either way. */
int job_prepare(struct job *job, const struct options *options, struct error *error);
void job_free(struct job *job);

/* An empty profile with the scope that the options give. */
struct profile *job_new_profile(const struct options *options);

/* NULL with an empty message if the options ask for none. */
struct recorder *job_new_recorder(const struct options *options, struct profile *profile,
                                  struct error *error);

struct agent_settings job_agent_settings(const struct job *job);
struct tui_options job_screen_options(struct job *job);
