/* Reads a recording back, in Zstandard frames or not, and tells whether it is whole. */
#pragma once

#include "profile/model/profile.h"
#include "report/input_file.h"

bool recording_read_recognises(uint8_t first_byte);

/* Fills a new profile from `input`, whose first chunk has been read. A recording that was cut short
 * loads up to its last whole record, with a notice. The message reads well after "NAME: ". */
bool recording_read(struct profile *profile, struct input_file *input, struct error *error);
