/* The files of -o: checked beforehand, kept up during a run, and written at its end. */
#pragma once

#include "capture/pusher.h"
#include "cli/options.h"
#include "report/format.h"
#include "report/recorder.h"
#include "report/recording.h"

struct output {
    const char *path;
    const struct format *format;
    struct recording *recording;
    bool failed_to_start, failing;
};

struct outputs {
    const struct options *options;
    struct profile *profile;
    ARRAY(struct output) files;
    /* The job's, where no collector of this pytop's keeps them up; otherwise NULL. */
    struct recorder *recorder;
    struct pusher *pusher;
    /* The part of the profile to write; when zeroed, all that the options ask for. */
    enum window window;
    uint32_t process;
    int64_t rewritten_ns;
    bool finished;
    /* The first failure that cost a file. */
    struct error failure;
};

/* Changes nothing on disk. Call outputs_free whatever the result. */
bool outputs_check(struct outputs *outputs, const struct options *options, struct profile *profile,
                   struct error *error);
void outputs_free(struct outputs *outputs);

/* Whether one is reached through a descriptor that pytop inherited, as /dev/stdout is. */
bool outputs_need_descriptors(const struct outputs *outputs);

/* Call a few times a second while collecting. It starts the recordings, so a launch that fails
 * leaves older ones alone. */
bool outputs_update(struct outputs *outputs, struct error *error);

/* Writes all that can be written, once. Later calls give the same result. */
bool outputs_finish(struct outputs *outputs, struct error *error);

/* The short report on stderr, unless --quiet. */
void outputs_print_report(const struct outputs *outputs);

/* In place of outputs_finish, for --diff. It writes all that can be written. */
bool outputs_finish_diff(const struct outputs *outputs, const struct diff *diff,
                         struct error *error);
