/* Decodes one stream, from an agent, a collector or a recording, into a profile. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"
#include "profile/model/profile.h"
#include "wire/codec.h"

struct feed;

/* Receives HELLO, MODULE, NATIVE_SAMPLE, STOP and records of unknown types, as they were sent; and
 * PROCESS and EXIT, once the profile has taken them. Returning false, with `error` set, refuses the
 * stream. It must not free the feed. */
typedef bool feed_handler(void *context, struct feed *feed, const struct record *record,
                          struct error *error);

/* `handler` may be NULL. */
struct feed *feed_new(struct profile *profile, feed_handler *handler, void *context);
void feed_free(struct feed *feed);

/* How a collector gets at an agent's files. */
struct source_reader {
    /* Gives the file its text, at once, so that the code can be held to it. */
    void (*read)(void *context, struct profile *profile, uint32_t file_id);
    /* True if the file is there as it was when the process, which may be NULL, started. */
    bool (*predates)(void *context, const char *path, const struct process *process);
    void *context;
    /* These two may be NULL. The text of a small file that the profile is not to keep, or NULL;
     * release it with free(). And a variable of the environment of `pid`, which is the agent's. */
    char *(*peek)(void *context, const char *path);
    bool (*variable)(pid_t pid, const char *name, char value[PATH_MAX]);
    pid_t pid;
};

void feed_set_source_reader(struct feed *feed, struct source_reader reader);

/* Takes the stream from its preamble on, in pieces of any size. False refuses the stream for good;
 * what came before the fault stays in the profile. The message reads well after "NAME: ". */
bool feed_bytes(struct feed *feed, struct span bytes, struct error *error);

/* False, with the same kind of message, if that result refuses a stream. */
bool feed_explain(enum wire_result result, struct error *error);

/* The same as feed_bytes for a sender in this process: no preamble, and a HELLO first. */
bool feed_record(struct feed *feed, const struct record *record, struct error *error);

/* The connection is gone: ends those of its processes that sent no EXIT. With a `time_ns` of 0 they
 * end when they were last heard of. */
void feed_close(struct feed *feed, int64_t time_ns);

/* True when the bytes so far stop inside a record or the preamble. */
bool feed_is_mid_record(const struct feed *feed);

/* 0 before the HELLO. */
enum role feed_role(const struct feed *feed);

/* The profile's id for one of the stream's; 0 when it is not defined. */
uint32_t feed_process(const struct feed *feed, uint64_t id);
uint32_t feed_stack(const struct feed *feed, uint64_t id);

struct native_frame {
    /* FRAME_NATIVE or FRAME_DEVICE. */
    enum frame_kind kind;
    const char *file, *function;
};

/* Charges `entry`, whose ids are the stream's as `process` is, to its stack with `frames`
 * (outermost first; there may be none) put under it. */
bool feed_charge(struct feed *feed, uint64_t process, const struct delta_entry *entry,
                 const struct native_frame *frames, size_t frame_count, struct error *error);
