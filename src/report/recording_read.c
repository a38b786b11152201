#include "report/recording_read.h"

#include <stdlib.h>
#include <zstd.h>

#include "profile/feed/feed.h"
#include "profile/model/collect.h"
#include "report/recording.h"
#include "wire/codec.h"

#define ZSTD_FIRST_BYTE (ZSTD_MAGICNUMBER & 0xff)

struct reader {
    struct feed *feed;
    /* NULL for a stream that is not compressed. */
    ZSTD_DCtx *zstd;
    uint8_t *plain;
    /* What the latest frame has given so far, and whether it has more. */
    size_t frame_size;
    bool mid_frame;
    /* Which of the recording's marks have come. */
    bool begun, ended;
};

bool recording_read_recognises(uint8_t first_byte)
{
    return first_byte == ZSTD_FIRST_BYTE || first_byte == wire_preamble().data[0];
}

static bool note_mark(void *context, struct feed *feed, const struct record *record,
                      struct error *error)
{
    (void)feed, (void)error;
    struct reader *reader = context;
    if (record->type == RECORD_CONTROL) {
        reader->begun |= record->control.kind == CONTROL_RECORDING_BEGINS;
        reader->ended |= record->control.kind == CONTROL_RECORDING_ENDS;
    }
    return true;
}

static bool unpack(struct reader *reader, struct span bytes, struct error *error)
{
    if (!reader->zstd)
        return feed_bytes(reader->feed, bytes, error);
    ZSTD_inBuffer in = {bytes.data, bytes.size, 0};
    for (bool more = bytes.size > 0; more;) {
        ZSTD_outBuffer out = {reader->plain, INPUT_CHUNK_SIZE, 0};
        size_t result = ZSTD_decompressStream(reader->zstd, &out, &in);
        if (ZSTD_isError(result))
            return error_set(error, "damaged recording: %s", ZSTD_getErrorName(result));
        if (!feed_bytes(reader->feed, (struct span){reader->plain, out.pos}, error))
            return false;
        reader->frame_size = (reader->mid_frame ? reader->frame_size : 0) + out.pos;
        reader->mid_frame = result != 0;
        more = in.pos < in.size || (out.pos == out.size && result);
    }
    return true;
}

/* NULL for a recording that is whole. */
static const char *doubt(const struct reader *reader, const struct profile *profile,
                         const struct input_file *input)
{
    bool mid_record = feed_is_mid_record(reader->feed);
    if (input->cut || reader->mid_frame || mid_record || (reader->begun && !reader->ended))
        return "the recording is cut short; this is all up to that point";
    /* An early recording has no marks. It is whole if the run ends in it, or if it closed a frame
     * before that was full. Otherwise a cut looks the same as a stop by --duration. */
    bool closed = reader->zstd && reader->frame_size < RECORDING_FRAME_SIZE;
    if (reader->ended || closed || profile_run(profile).finished)
        return NULL;
    return "the recording may be cut short: it stops before the program does";
}

bool recording_read(struct profile *profile, struct input_file *input, struct error *error)
{
    bool compressed = buffer_span(&input->bytes).data[0] == ZSTD_FIRST_BYTE, valid = true;
    struct reader reader = {
        .zstd = compressed ? ZSTD_createDCtx() : NULL,
        .plain = alloc_zeroed(INPUT_CHUNK_SIZE, 1),
    };
    reader.feed = feed_new(profile, note_mark, &reader);
    for (struct span chunk; valid && (chunk = buffer_span(&input->bytes)).size;) {
        valid = unpack(&reader, chunk, error);
        buffer_consume(&input->bytes, chunk.size);
        valid = valid && (input->ended || input_file_read(input, error));
    }
    if (valid && !feed_role(reader.feed))
        valid = error_set(error, "the recording is cut short before its first record");
    const char *warning = doubt(&reader, profile, input);
    feed_close(reader.feed, 0);
    if (warning)
        profile_warn_of_all(profile, warning);
    feed_free(reader.feed);
    ZSTD_freeDCtx(reader.zstd);
    free(reader.plain);
    return valid;
}
