/* A .pytop file: the stream, compressed, and appended to as the run goes on. */
#pragma once

#include "report/report.h"

struct recording;

/* Replaces `path`. NULL on failure. */
struct recording *recording_start(const char *path, struct profile *profile, struct error *error);

/* Call a few times a second; it writes when that is due. After a failure, as on a full disk, the
 * file stays readable, and later calls do nothing and return true. */
bool recording_update(struct recording *recording, struct error *error);

/* Writes the rest and frees `recording`. False if this or any earlier write failed. */
bool recording_finish(struct recording *recording, struct error *error);

/* A whole recording of what the profile holds now. */
bool recording_write(FILE *out, struct profile *profile, const struct report_options *options);
