#include "report/recording_read.h"

#include <stdlib.h>
#include <zstd.h>

#include "base/number.h"
#include "profile/model/bounds.h"
#include "profile/model/collect.h"
#include "report/packer.h"
#include "wire/codec.h"

#define ZSTD_FIRST_BYTE (ZSTD_MAGICNUMBER & 0xff)

struct reader {
    /* Takes the stream in pieces. */
    bool (*take)(struct reader *reader, struct span bytes, struct error *error);
    struct profile *profile;
    struct feed *feed;
    /* NULL while all of the stream is read. */
    struct excerpt *excerpt;
    /* NULL for a stream that is not compressed. */
    ZSTD_DCtx *zstd;
    uint8_t *plain;
    /* What the latest frame has given so far, and whether it has more. */
    size_t frame_size;
    bool mid_frame;
    /* Which of the recording's marks have come. */
    bool begun, ended;
};

struct outliner {
    struct reader reader;
    struct recording_outline *outline;
    struct buffer partial;
    bool past_preamble;
    int64_t calendar_offset_ns;
};

bool recording_read_recognises(uint8_t first_byte)
{
    return first_byte == ZSTD_FIRST_BYTE || first_byte == wire_preamble().data[0];
}

/* A file that goes on from another is a part of its run, even when all of it is read. */
static bool note_mark(void *context, struct feed *feed, const struct record *record,
                      struct error *error)
{
    (void)error;
    struct reader *reader = context;
    if (record->type != RECORD_CONTROL)
        return true;
    bool begins = record->control.kind == CONTROL_RECORDING_BEGINS;
    if (begins && record->control.value && !reader->begun) {
        if (!reader->excerpt && !profile_run(reader->profile).now_ns) {
            reader->excerpt =
                excerpt_new(reader->profile, &(struct excerpt_plan){.span = EXCERPT_ALL_TIME});
            excerpt_begin_stream(reader->excerpt, feed, NULL);
        }
        if (reader->excerpt)
            excerpt_see_baseline(reader->excerpt, record->control.value);
    }
    reader->begun |= begins;
    reader->ended |= record->control.kind == CONTROL_RECORDING_ENDS;
    return true;
}

static bool take_into_feed(struct reader *reader, struct span bytes, struct error *error)
{
    return feed_bytes(reader->feed, bytes, error);
}

static bool unpack(struct reader *reader, struct span bytes, struct error *error)
{
    if (!reader->zstd)
        return reader->take(reader, bytes, error);
    ZSTD_inBuffer in = {bytes.data, bytes.size, 0};
    for (bool more = bytes.size > 0; more;) {
        ZSTD_outBuffer out = {reader->plain, INPUT_CHUNK_SIZE, 0};
        size_t result = ZSTD_decompressStream(reader->zstd, &out, &in);
        if (ZSTD_isError(result))
            return error_set(error, "damaged recording: %s", ZSTD_getErrorName(result));
        if (!reader->take(reader, (struct span){reader->plain, out.pos}, error))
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

/* The first chunk of `input` has been read. */
static bool read_all(struct reader *reader, struct input_file *input, struct error *error)
{
    bool valid = true;
    reader->zstd = buffer_span(&input->bytes).data[0] == ZSTD_FIRST_BYTE ? ZSTD_createDCtx() : NULL;
    reader->plain = alloc_zeroed(INPUT_CHUNK_SIZE, 1);
    for (struct span chunk; valid && (chunk = buffer_span(&input->bytes)).size;) {
        valid = unpack(reader, chunk, error);
        buffer_consume(&input->bytes, chunk.size);
        valid = valid && (input->ended || input_file_read(input, error));
    }
    return valid;
}

static void close_reader(struct reader *reader)
{
    feed_free(reader->feed);
    ZSTD_freeDCtx(reader->zstd);
    free(reader->plain);
}

bool recording_read(struct profile *profile, struct input_file *input, struct error *error)
{
    struct reader reader = {.take = take_into_feed, .profile = profile};
    reader.feed = feed_new(profile, note_mark, &reader);
    bool valid = read_all(&reader, input, error);
    if (valid && !feed_role(reader.feed))
        valid = error_set(error, "the recording is cut short before its first record");
    const char *warning = doubt(&reader, profile, input);
    feed_close(reader.feed, 0);
    if (reader.excerpt) {
        excerpt_end_stream(reader.excerpt);
        excerpt_finish(reader.excerpt);
    }
    if (warning)
        profile_warn_of_all(profile, warning);
    close_reader(&reader);
    return valid;
}

static bool read_path(struct reader *reader, const char *path, struct error *error)
{
    struct input_file input;
    bool valid = input_file_open(&input, path, error) && input_file_read(&input, error);
    struct span start = buffer_span(&input.bytes);
    if (valid && (!start.size || !recording_read_recognises(start.data[0])))
        valid = error_set(error, "not a recording, so it has no times; record the run as .pytop");
    valid = valid && read_all(reader, &input, error);
    input_file_close(&input);
    return valid;
}

bool recording_read_part(struct profile *profile, const char *path, struct excerpt *excerpt,
                         const struct map *ends, struct error *error)
{
    struct reader reader = {.take = take_into_feed, .profile = profile, .excerpt = excerpt};
    reader.feed = feed_new(profile, note_mark, &reader);
    excerpt_begin_stream(excerpt, reader.feed, ends);
    bool valid = read_path(&reader, path, error);
    feed_close(reader.feed, 0);
    excerpt_end_stream(excerpt);
    close_reader(&reader);
    return valid;
}

static int64_t on_calendar(const struct outliner *outliner, uint64_t time_ns)
{
    return number_max((int64_t)(time_ns % FEED_MAX_TIME_NS) + outliner->calendar_offset_ns, 1);
}

static void outline_record(struct outliner *outliner, const struct record *record)
{
    struct calendar_span *span = &outliner->outline->span;
    if (record->type == RECORD_HELLO)
        outliner->calendar_offset_ns = (int64_t)(record->hello.unix_ns % (INT64_MAX / 2)) -
                                       (int64_t)(record->hello.clock_ns % FEED_MAX_TIME_NS);
    if (record->type == RECORD_EXIT)
        map_set(&outliner->outline->ends, record->exit.process,
                on_calendar(outliner, record->exit.time_ns));
    /* One that comes back has not ended after all. */
    if (record->type == RECORD_PROCESS)
        map_set(&outliner->outline->ends, record->process.id, 0);
    if (record->type != RECORD_DELTA)
        return;
    int64_t start_ns = on_calendar(outliner, record->delta.end_ns - record->delta.duration_ns);
    span->from_ns = span->from_ns ? number_min(span->from_ns, start_ns) : start_ns;
    span->to_ns = number_max(span->to_ns, on_calendar(outliner, record->delta.end_ns));
}

static bool take_into_outline(struct reader *reader, struct span bytes, struct error *error)
{
    struct outliner *outliner = (struct outliner *)reader;
    buffer_append(&outliner->partial, bytes);
    struct span input = buffer_span(&outliner->partial);
    size_t size = input.size;
    enum wire_result result = outliner->past_preamble ? WIRE_OK : wire_read_preamble(&input);
    outliner->past_preamble = result == WIRE_OK;
    for (struct record record;
         result == WIRE_OK && (result = wire_read(&input, &record)) == WIRE_OK;)
        outline_record(outliner, &record);
    buffer_consume(&outliner->partial, size - input.size);
    return feed_explain(result, error);
}

bool recording_outline(const char *path, struct recording_outline *outline, struct error *error)
{
    struct outliner outliner = {.reader.take = take_into_outline, .outline = outline};
    *outline = (struct recording_outline){0};
    bool valid = read_path(&outliner.reader, path, error);
    buffer_free(&outliner.partial);
    close_reader(&outliner.reader);
    return valid;
}
