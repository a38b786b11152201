/* Compresses an encoder's stream into a file, so that a cut anywhere loses little. */
#pragma once

#include <stdio.h>
#include <zstd.h>

#include "profile/feed/encoder.h"

/* Each Zstandard frame has a checksum; a longer one compresses better. */
#define RECORDING_FRAME_SIZE (4U << 20)

struct packer {
    struct encoder *encoder;
    ZSTD_CCtx *zstd;
    FILE *out;
    struct buffer plain;
    int64_t written_bytes;
    size_t frame_bytes;
    /* The errno of the first failure, after which nothing more is written. */
    int failure;
};

/* Takes `encoder`. `baseline_ns` is for the opening mark: see CONTROL_RECORDING_BEGINS. */
struct packer packer_begin(FILE *out, struct encoder *encoder, int64_t baseline_ns);

/* Writes all that the encoder has. */
void packer_catch_up(struct packer *packer);

/* Writes the rest and the closing mark, unless it is `abandoned`. `out` stays open. */
void packer_end(struct packer *packer, bool abandoned);
