#include "report/load.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <zstd.h>

#include "profile/collect.h"
#include "profile/feed.h"
#include "profile/model.h"
#include "report/json.h"
#include "wire/codec.h"

#define CHUNK_SIZE (128U << 10)
#define MAX_UTF16_SIZE (256U << 20)
#define FOREIGN "not a pytop recording or JSON profile"

struct unpacker {
    struct feed *feed;
    /* NULL for a stream that is not compressed. */
    ZSTD_DCtx *zstd;
    uint8_t *plain;
    bool mid_frame;
};

static bool unpack(struct unpacker *unpacker, struct span bytes, struct error *error)
{
    if (!unpacker->zstd)
        return feed_bytes(unpacker->feed, bytes, error);
    ZSTD_inBuffer in = {bytes.data, bytes.size, 0};
    for (bool more = true; more;) {
        ZSTD_outBuffer out = {unpacker->plain, CHUNK_SIZE, 0};
        size_t result = ZSTD_decompressStream(unpacker->zstd, &out, &in);
        if (ZSTD_isError(result))
            return error_set(error, "damaged recording: %s", ZSTD_getErrorName(result));
        if (!feed_bytes(unpacker->feed, (struct span){unpacker->plain, out.pos}, error))
            return false;
        unpacker->mid_frame = result != 0;
        more = in.pos < in.size || (out.pos == out.size && result);
    }
    return true;
}

static bool read_stream(struct profile *profile, FILE *in, bool compressed, struct error *error)
{
    struct unpacker unpacker = {
        .feed = feed_new(profile, NULL, NULL),
        .zstd = compressed ? ZSTD_createDCtx() : NULL,
        .plain = alloc_zeroed(CHUNK_SIZE, 1),
    };
    uint8_t *chunk = alloc_zeroed(CHUNK_SIZE, 1);
    bool valid = true;
    while (valid && !feof(in) && !ferror(in))
        valid = unpack(&unpacker, (struct span){chunk, fread(chunk, 1, CHUNK_SIZE, in)}, error);
    if (valid && ferror(in))
        valid = error_set(error, "%s", strerror(errno));
    if (valid && !feed_role(unpacker.feed))
        valid = error_set(error, "the recording is cut short before its first record");
    if (unpacker.mid_frame)
        profile_add_notice(profile, 0, NOTICE_WARNING,
                           span_of("the recording is cut short; this is all up to that point"));
    feed_close(unpacker.feed, 0);
    feed_free(unpacker.feed);
    ZSTD_freeDCtx(unpacker.zstd);
    free(unpacker.plain);
    free(chunk);
    return valid;
}

static bool read_json(struct profile *profile, FILE *in, struct error *error)
{
    int byte = getc(in);
    if (byte == 0xef && getc(in) == 0xbb && getc(in) == 0xbf)
        byte = getc(in);
    while (byte != EOF && isspace(byte))
        byte = getc(in);
    if (byte != '{')
        return error_set(error, byte == EOF ? "the file is empty" : FOREIGN);
    ungetc(byte, in);
    return json_read_profile(profile, in, error);
}

/* As PowerShell's redirection writes it. */
static bool read_utf16_json(struct profile *profile, FILE *in, struct error *error)
{
    struct buffer wide = {0};
    while (!feof(in) && !ferror(in) && wide.end < MAX_UTF16_SIZE)
        buffer_commit(&wide, fread(buffer_reserve(&wide, CHUNK_SIZE), 1, CHUNK_SIZE, in));
    size_t wide_left = wide.end, room = 2 * wide.end;
    char *narrow = alloc_zeroed(room, 1), *from = (char *)wide.storage, *to = narrow;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool valid = converter != (iconv_t)-1;
    if (valid) {
        valid = iconv(converter, &from, &wide_left, &to, &room) != (size_t)-1 && to > narrow;
        iconv_close(converter);
    }
    FILE *text = valid ? fmemopen(narrow, (size_t)(to - narrow), "r") : NULL;
    valid = text ? read_json(profile, text, error) : error_set(error, FOREIGN);
    if (text)
        fclose(text);
    free(narrow);
    buffer_free(&wide);
    return valid;
}

/* One byte tells the kinds apart, so a pipe can be read too. */
static bool read_any(struct profile *profile, FILE *in, struct error *error)
{
    int first = getc(in);
    if (first == EOF)
        return error_set(error, "%s", ferror(in) ? strerror(errno) : "the file is empty");
    ungetc(first, in);
    bool compressed = first == (ZSTD_MAGICNUMBER & 0xff);
    if (compressed || first == wire_preamble().data[0])
        return read_stream(profile, in, compressed, error);
    return first >= 0xfe ? read_utf16_json(profile, in, error) : read_json(profile, in, error);
}

bool load_profile(struct profile *profile, const char *path, struct error *error)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return error_set(error, "cannot open %s: %s", path, strerror(errno));
    struct error cause;
    bool loaded = read_any(profile, in, &cause);
    fclose(in);
    profile->closed = true;
    return loaded || error_set(error, "cannot open %s: %s", path, cause.message);
}
