#include "wire/codec.h"

#include "wire/varint.h"

#define MAGIC_SIZE (WIRE_PREAMBLE_SIZE - 1)

static const uint8_t preamble[WIRE_PREAMBLE_SIZE] = {0x89, 'p', 'y',  't',
                                                     'o',  'p', '\n', WIRE_VERSION};

/* Each record's fields in the order of its struct: n for a number, s for a span. */
static const char *const shapes[] = {
    [RECORD_HELLO] = "nnns",
    [RECORD_STRING] = "ns",
    [RECORD_FRAME] = "nnnnnnns",
    [RECORD_STACK] = "nnn",
    [RECORD_PROCESS] = "nnnnnnsssssn",
    [RECORD_THREAD] = "nnnns",
    [RECORD_DELTA] = "nnns",
    [RECORD_STATUS] = "nnnnnnnnnnnns",
    [RECORD_NOTICE] = "nns",
    [RECORD_EXIT] = "nn",
    [RECORD_TASKS] = "nns",
    [RECORD_LOOP_BLOCK] = "nnnnnnnn",
    [RECORD_MODULE] = "nnnnnns",
    [RECORD_NATIVE_SAMPLE] = "nnnnsss",
    [RECORD_STOP] = "",
    [RECORD_SOURCE] = "nns",
    [RECORD_OUTPUT] = "ns",
    [RECORD_RUN] = "nnnns",
    [RECORD_PEAKS] = "nss",
    [RECORD_CONTROL] = "nnns",
    [RECORD_GPU] = "nnnnnnnns",
};

_Static_assert(sizeof(struct span) % sizeof(uint64_t) == 0, "records must have no padding");

static const char *shape_of(uint64_t type)
{
    return type < COUNT_OF(shapes) && shapes[type] ? shapes[type] : "";
}

static size_t field_size(char kind)
{
    return kind == 's' ? sizeof(struct span) : sizeof(uint64_t);
}

static void skip(struct span *input, size_t size)
{
    input->data += size;
    input->size -= size;
}

static size_t body_size(const struct record *record)
{
    size_t size = varint_size(record->type);
    const char *field = (const char *)&record->hello;
    for (const char *kind = shape_of(record->type); *kind; field += field_size(*kind++)) {
        const struct span *span = (const struct span *)field;
        size += *kind == 's' ? varint_size(span->size) + span->size
                             : varint_size(*(const uint64_t *)field);
    }
    return size;
}

static bool read_fields(struct span body, struct record *record)
{
    memset(record, 0, sizeof *record);
    if (!varint_read(&body, &record->type))
        return false;
    char *field = (char *)&record->hello;
    for (const char *kind = shape_of(record->type); *kind; field += field_size(*kind++)) {
        uint64_t value = 0;
        if (body.size && !varint_read(&body, &value))
            return false;
        if (*kind == 'n') {
            *(uint64_t *)field = value;
        } else if (value <= body.size) {
            *(struct span *)field = (struct span){body.data, value};
            skip(&body, value);
        } else {
            return false;
        }
    }
    return true;
}

struct span wire_preamble(void)
{
    return (struct span){preamble, sizeof preamble};
}

enum wire_result wire_read_preamble(struct span *input)
{
    size_t known = input->size < MAGIC_SIZE ? input->size : MAGIC_SIZE;
    if (known && memcmp(input->data, preamble, known) != 0)
        return WIRE_FOREIGN;
    if (input->size < WIRE_PREAMBLE_SIZE)
        return WIRE_INCOMPLETE;
    if (input->data[MAGIC_SIZE] > WIRE_VERSION)
        return WIRE_NEWER_VERSION;
    skip(input, WIRE_PREAMBLE_SIZE);
    return WIRE_OK;
}

size_t wire_size(const struct record *record)
{
    size_t size = body_size(record);
    return varint_size(size) + size;
}

uint8_t *wire_write(uint8_t *out, const struct record *record)
{
    out = varint_write(out, body_size(record));
    out = varint_write(out, record->type);
    const char *field = (const char *)&record->hello;
    for (const char *kind = shape_of(record->type); *kind; field += field_size(*kind++)) {
        if (*kind == 'n') {
            out = varint_write(out, *(const uint64_t *)field);
            continue;
        }
        const struct span *span = (const struct span *)field;
        out = varint_write(out, span->size);
        if (span->size)
            memcpy(out, span->data, span->size);
        out += span->size;
    }
    return out;
}

enum wire_result wire_read(struct span *input, struct record *record)
{
    struct span rest = *input;
    uint64_t size;
    if (!varint_read(&rest, &size))
        return rest.size < VARINT_MAX_SIZE ? WIRE_INCOMPLETE : WIRE_DAMAGED;
    if (size > WIRE_RECORD_MAX_SIZE)
        return WIRE_TOO_LARGE;
    if (size > rest.size)
        return WIRE_INCOMPLETE;
    if (!read_fields((struct span){rest.data, size}, record))
        return WIRE_DAMAGED;
    skip(&rest, size);
    *input = rest;
    return WIRE_OK;
}
