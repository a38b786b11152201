#include "wire/evidence.h"

#define HASH_FACTOR 131
#define HASH_MODULUS 16381

uint16_t evidence_hash(struct span identifier)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < identifier.size; i++)
        hash = (hash * HASH_FACTOR + identifier.data[i]) % HASH_MODULUS;
    return (uint16_t)(hash + 1);
}

static uint8_t *write_name(uint8_t *out, struct span name)
{
    size_t size = name.size <= EVIDENCE_MAX_NAME_SIZE ? name.size : 0;
    out = varint_write(out, size);
    if (size)
        memcpy(out, name.data, size);
    return out + size;
}

static bool read_name(struct span *bytes, struct span *name)
{
    uint64_t size;
    if (!varint_read(bytes, &size) || size > bytes->size || size > EVIDENCE_MAX_NAME_SIZE)
        return false;
    *name = (struct span){bytes->data, size};
    *bytes = (struct span){bytes->data + size, bytes->size - size};
    return true;
}

struct span evidence_write(const struct evidence *evidence, uint8_t out[EVIDENCE_MAX_SIZE])
{
    uint8_t *at = write_name(write_name(out, evidence->relative_name), evidence->other_path);
    at = varint_write(varint_write(at, evidence->last_line), evidence->mark_count);
    for (size_t i = 0; i < evidence->mark_count; i++) {
        const struct evidence_mark *mark = &evidence->marks[i];
        at = varint_write(varint_write(at, evidence->last_line - mark->line), mark->end_column);
        for (size_t n = 0; n < EVIDENCE_MARK_NAMES; n++)
            at = varint_write(at, mark->names[n]);
    }
    return (struct span){out, (size_t)(at - out)};
}

bool evidence_read(struct span bytes, struct evidence *evidence)
{
    uint64_t last_line, count;
    if (!read_name(&bytes, &evidence->relative_name) || !read_name(&bytes, &evidence->other_path) ||
        !varint_read(&bytes, &last_line) || !varint_read(&bytes, &count) ||
        count > EVIDENCE_MAX_MARKS)
        return false;
    evidence->last_line = (uint32_t)last_line;
    evidence->mark_count = count;
    for (size_t i = 0; i < count; i++) {
        uint64_t fields[2 + EVIDENCE_MARK_NAMES];
        for (size_t n = 0; n < COUNT_OF(fields); n++)
            if (!varint_read(&bytes, &fields[n]))
                return false;
        evidence->marks[i] = (struct evidence_mark){(uint32_t)(last_line - fields[0]),
                                                    (uint16_t)fields[1],
                                                    {(uint16_t)fields[2], (uint16_t)fields[3]}};
    }
    return true;
}
