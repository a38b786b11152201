/* The flight recorder of --record-dir: a run as a series of recordings, each of which opens alone.
 * It tells of trouble in the profile's notices, and never gives up. */
#pragma once

#include "base/error.h"
#include "profile/model/profile.h"

#define RECORDER_DEFAULT_KEEP_BYTES (INT64_C(1) << 30)
#define RECORDER_LEAST_KEEP_BYTES (16 << 10)

struct recorder;

/* Makes the folder, and no file yet. NULL on failure. */
struct recorder *recorder_new(const char *folder, int64_t keep_bytes, struct profile *profile,
                              struct error *error);

/* These three take NULL too. */

/* Call a few times a second. What the profile held long before the first call is left out. */
void recorder_update(struct recorder *recorder);

/* Writes the rest. Later calls of either do nothing. */
void recorder_finish(struct recorder *recorder);

/* Writes nothing, since a forked process may be going on with the file. */
void recorder_free(struct recorder *recorder);
