#include "report/recording.h"

#include <errno.h>
#include <stdlib.h>
#include <zstd.h>

#include "profile/feed/encoder.h"
#include "report/format.h"
#include "wire/codec.h"

/* A block that is cut short is lost as a whole, so blocks are small. */
#define BLOCK_SIZE (16U << 10)
#define LEVEL 3

/* A recording that outgrows this allowance writes less often, with its intervals joined. */
#define ALLOWED_START_BYTES (3 << 20)
#define ALLOWED_BYTES_PER_S 3600
#define LEAST_PAUSE_NS (500 * NS_PER_MS)
#define MOST_PAUSE_NS (60 * NS_PER_S)
/* This far over it, processes are joined as well; twice as far, pauses are longer still. */
#define FAR_OVER_BYTES (1 << 20)
#define FAR_OVER_PAUSE_NS (300 * NS_PER_S)

struct recording {
    struct profile *profile;
    struct encoder *encoder;
    ZSTD_CCtx *zstd;
    FILE *out;
    char *path;
    struct buffer plain;
    int64_t written_bytes, written_ns;
    size_t frame_bytes;
    bool behind;
    /* The errno of the first failure. */
    int failure;
};

static void write_block(struct recording *recording, ZSTD_EndDirective directive)
{
    struct span plain = buffer_span(&recording->plain);
    plain.size = (size_t)number_min((int64_t)plain.size, BLOCK_SIZE);
    ZSTD_inBuffer in = {plain.data, plain.size, 0};
    recording->frame_bytes += plain.size;
    if (recording->frame_bytes >= RECORDING_FRAME_SIZE)
        directive = ZSTD_e_end;
    for (bool more = true; more && !recording->failure;) {
        uint8_t packed[16384];
        ZSTD_outBuffer out = {packed, sizeof packed, 0};
        size_t left = ZSTD_compressStream2(recording->zstd, &out, &in, directive);
        if (ZSTD_isError(left))
            recording->failure = ENOMEM;
        else if (fwrite(packed, 1, out.pos, recording->out) != out.pos)
            recording->failure = errno;
        recording->written_bytes += (int64_t)out.pos;
        more = left != 0;
    }
    if (directive == ZSTD_e_end)
        recording->frame_bytes = 0;
    buffer_consume(&recording->plain, plain.size);
}

static void add_mark(struct recording *recording, enum control_kind kind)
{
    struct record record = {RECORD_CONTROL, .control.kind = kind};
    size_t size = wire_size(&record);
    wire_write(buffer_reserve(&recording->plain, size), &record);
    buffer_commit(&recording->plain, size);
}

static void catch_up(struct recording *recording, ZSTD_EndDirective last)
{
    for (bool done = false; !done && !recording->failure;) {
        done = encoder_write(recording->encoder, &recording->plain, BLOCK_SIZE);
        if (done && last == ZSTD_e_end)
            add_mark(recording, CONTROL_RECORDING_ENDS);
        while (buffer_span(&recording->plain).size >= BLOCK_SIZE)
            write_block(recording, ZSTD_e_flush);
    }
    write_block(recording, last);
    if (!recording->failure && fflush(recording->out) != 0)
        recording->failure = errno;
    recording->written_ns = profile_run(recording->profile).now_ns;
}

static struct recording begin(FILE *out, struct profile *profile)
{
    struct recording recording = {
        .profile = profile,
        .encoder = encoder_new(profile),
        .zstd = ZSTD_createCCtx(),
        .out = out,
    };
    if (!recording.zstd) {
        recording.failure = ENOMEM;
        return recording;
    }
    ZSTD_CCtx_setParameter(recording.zstd, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(recording.zstd, ZSTD_c_checksumFlag, 1);
    /* With no room for more, the encoder gives only the HELLO. */
    encoder_write(recording.encoder, &recording.plain, 0);
    add_mark(&recording, CONTROL_RECORDING_BEGINS);
    return recording;
}

static void end(struct recording *recording)
{
    if (!recording->failure) {
        encoder_flush(recording->encoder);
        catch_up(recording, ZSTD_e_end);
    }
    encoder_free(recording->encoder);
    ZSTD_freeCCtx(recording->zstd);
    buffer_free(&recording->plain);
}

static bool report_failure(const char *path, int failure, struct error *error)
{
    return !failure || error_set(error, "cannot write %s: %s", path, strerror(failure));
}

struct recording *recording_start(const char *path, struct profile *profile, struct error *error)
{
    FILE *out = fopen(path, "we");
    if (!out) {
        report_failure(path, errno, error);
        return NULL;
    }
    /* A buffer could write its rest after a failure, leaving a hole. */
    setvbuf(out, NULL, _IONBF, 0);
    struct recording *recording = alloc_zeroed(1, sizeof *recording);
    *recording = begin(out, profile);
    recording->path = alloc_text(span_of(path));
    catch_up(recording, ZSTD_e_flush);
    if (!recording->failure)
        return recording;
    recording_finish(recording, error);
    return NULL;
}

bool recording_update(struct recording *recording, struct error *error)
{
    struct run run = profile_run(recording->profile);
    int64_t pause_ns = run.now_ns - recording->written_ns;
    if (recording->failure || (pause_ns < LEAST_PAUSE_NS && !run.finished))
        return true;
    int64_t over = recording->written_bytes - ALLOWED_START_BYTES -
                   (run.now_ns - run.start_ns) / NS_PER_S * ALLOWED_BYTES_PER_S;
    int64_t most_pause_ns = over > 2 * FAR_OVER_BYTES ? FAR_OVER_PAUSE_NS : MOST_PAUSE_NS;
    recording->behind |= over > 0;
    if (over > 0 && pause_ns < most_pause_ns && !run.finished)
        return true;
    if (recording->behind)
        encoder_coalesce(recording->encoder, over > FAR_OVER_BYTES && run.live_processes > 1);
    recording->behind = false;
    catch_up(recording, ZSTD_e_flush);
    if (recording->failure) {
        encoder_free(recording->encoder);
        recording->encoder = NULL;
    }
    return report_failure(recording->path, recording->failure, error);
}

bool recording_finish(struct recording *recording, struct error *error)
{
    end(recording);
    if (fclose(recording->out) != 0 && !recording->failure)
        recording->failure = errno;
    bool written = report_failure(recording->path, recording->failure, error);
    free(recording->path);
    free(recording);
    return written;
}

bool recording_write(FILE *out, struct profile *profile, const struct report_options *options)
{
    (void)options;
    struct recording recording = begin(out, profile);
    end(&recording);
    errno = recording.failure;
    return !recording.failure;
}

const struct format pytop_format = {
    .name = "pytop",
    .extension = ".pytop",
    .help = "a recording, for --open and --diff",
    .write = recording_write,
    .streamed = true,
};
