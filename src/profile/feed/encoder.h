/* Writes a profile as a stream for one viewer or recording: all that has happened, then what
 * happens. What is not asked for in time is coalesced, never lost, in bounded memory. */
#pragma once

#include "base/buffer.h"
#include "profile/model/profile.h"

struct encoder;

struct encoder *encoder_new(struct profile *profile);

/* For a file of a series. It defines only what it uses, and holds at most so much source. One that
 * `continues` leaves out the past, and starts with a baseline of the memory held now. */
struct encoder *encoder_new_part(struct profile *profile, bool continues, size_t source_bytes);
void encoder_free(struct encoder *encoder);

/* Appends whole records to `out`, from the preamble and HELLO on, until it holds about `limit`
 * bytes. Returns true when the reader is then up to date, false when there is more. Call it a few
 * times a second, and whenever `out` has drained after it returned false. */
bool encoder_write(struct encoder *encoder, struct buffer *out, size_t limit);

/* Costs are written once their quarter of a second is over, or the run is. This makes the very
 * latest ready too; call it before the last writes. */
void encoder_flush(struct encoder *encoder);

/* Joins the intervals that wait to be written, which makes the stream smaller and coarser. */
void encoder_coalesce(struct encoder *encoder, bool join_processes);
