#include "capture/archive.h"

#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#define END_SIZE 22
#define END_SEARCH_SIZE (END_SIZE + 65535)
#define ENTRY_SIZE 46
#define LOCAL_SIZE 30
#define DIRECTORY_MAX_SIZE (16U << 20)

struct member {
    bool deflated;
    size_t crc, packed_size, size, offset;
};

static size_t little_endian(const uint8_t *bytes, int width)
{
    size_t value = 0;
    while (width--)
        value = value << 8 | bytes[width];
    return value;
}

/* Empty on failure. Valid until `scratch` is next used. */
static struct span read_at(int fd, size_t offset, size_t size, struct buffer *scratch)
{
    uint8_t *bytes = buffer_reserve(scratch, size);
    return (struct span){bytes, pread(fd, bytes, size, (off_t)offset) == (ssize_t)size ? size : 0};
}

/* `shift` receives how many bytes come before the archive proper. */
static struct span read_directory(int fd, size_t file_size, size_t *shift, struct buffer *scratch)
{
    size_t from = file_size > END_SEARCH_SIZE ? file_size - END_SEARCH_SIZE : 0;
    struct span tail = read_at(fd, from, file_size - from, scratch);
    for (size_t end = tail.size; end >= END_SIZE; end--) {
        const uint8_t *record = tail.data + end - END_SIZE;
        if (memcmp(record, "PK\5\6", 4) != 0)
            continue;
        size_t position = from + end - END_SIZE;
        size_t size = little_endian(record + 12, 4), offset = little_endian(record + 16, 4);
        if (size > DIRECTORY_MAX_SIZE || size + offset > position)
            break;
        *shift = position - size - offset;
        return read_at(fd, position - size, size, scratch);
    }
    return (struct span){0};
}

static bool find_member(struct span directory, const char *name, struct member *member)
{
    for (size_t at = 0; at + ENTRY_SIZE <= directory.size;) {
        const uint8_t *entry = directory.data + at;
        struct span entry_name = {entry + ENTRY_SIZE, little_endian(entry + 28, 2)};
        at += ENTRY_SIZE + entry_name.size + little_endian(entry + 30, 2) +
              little_endian(entry + 32, 2);
        if (at <= directory.size && span_equal(entry_name, span_of(name))) {
            *member = (struct member){.deflated = little_endian(entry + 10, 2) == Z_DEFLATED,
                                      .crc = little_endian(entry + 16, 4),
                                      .packed_size = little_endian(entry + 20, 4),
                                      .size = little_endian(entry + 24, 4),
                                      .offset = little_endian(entry + 42, 4)};
            return true;
        }
    }
    return false;
}

static bool unpack(struct span packed, const struct member *member, struct buffer *out)
{
    uint8_t *text = buffer_reserve(out, member->size);
    z_stream stream = {.next_in = packed.data,
                       .avail_in = packed.size,
                       .next_out = text,
                       .avail_out = member->size};
    bool whole = false;
    if (!member->deflated) {
        if ((whole = packed.size == member->size))
            memcpy(text, packed.data, packed.size);
    } else if (inflateInit2(&stream, -MAX_WBITS) == Z_OK) {
        whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
        inflateEnd(&stream);
    }
    if (!whole || crc32(0, text, member->size) != member->crc)
        return false;
    buffer_commit(out, member->size);
    return true;
}

bool archive_read(int fd, size_t file_size, const char *name, size_t limit, struct buffer *out)
{
    struct buffer scratch = {0};
    struct member member;
    size_t shift = 0;
    bool done = false;
    if (find_member(read_directory(fd, file_size, &shift, &scratch), name, &member) &&
        member.size <= limit && member.packed_size <= limit) {
        struct span local = read_at(fd, shift + member.offset, LOCAL_SIZE, &scratch);
        if (local.size) {
            size_t start = shift + member.offset + LOCAL_SIZE + little_endian(local.data + 26, 2) +
                           little_endian(local.data + 28, 2);
            done = unpack(read_at(fd, start, member.packed_size, &scratch), &member, out);
        }
    }
    buffer_free(&scratch);
    return done;
}
