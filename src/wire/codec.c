#include "wire/codec.h"

#include "wire/fields.h"
#include "wire/varint.h"

#define MAGIC_SIZE (WIRE_PREAMBLE_SIZE - 1)

static const uint8_t preamble[WIRE_PREAMBLE_SIZE] = {0x89, 'p', 'y',  't',
                                                     'o',  'p', '\n', WIRE_VERSION};

enum field_kind {
    FIELD_NONE,
    FIELD_NUMBER,
    FIELD_SPAN,
};

struct field {
    /* In a struct record. */
    uint8_t offset, kind;
};

#define WORD sizeof(uint64_t)
#define MEMBER(path) ((struct record *)0)->path

_Static_assert(sizeof(struct record) <= UINT8_MAX, "an offset must fit its field");

/* NOLINTBEGIN(bugprone-macro-parentheses): these make parts of lists and sums. */
#define DESCRIBE(path)                                                                             \
    {offsetof(struct record, path), _Generic(MEMBER(path), uint64_t                                \
                                             : FIELD_NUMBER, struct span                           \
                                             : FIELD_SPAN)},
#define ROW(type, member, fields) [type] = {fields},

/* A row has room for FIELD_NONE after its last field, since the type takes a word too. */
static const struct field fields_by_type[][sizeof(struct record) / WORD] = {RECORDS(ROW, DESCRIBE)};

/* A bit for each word of a struct record that the member takes. */
#define WORDS_OF(path)                                                                             \
    (((UINT64_C(1) << sizeof MEMBER(path) / WORD) - 1) << offsetof(struct record, path) / WORD)
#define PLUS_WORDS_OF(path) +WORDS_OF(path)
#define CHECK(type, member, words)                                                                 \
    _Static_assert(0 words == WORDS_OF(member),                                                    \
                   "fields.h must list each field of " #member " once");
/* NOLINTEND(bugprone-macro-parentheses) */

/* NOLINTNEXTLINE(bugprone-sizeof-expression): a member may be a pointer. */
RECORDS(CHECK, PLUS_WORDS_OF)

/* Type 0 has no fields, and stands for those that are unknown. */
static const struct field *fields_of(uint64_t type)
{
    return fields_by_type[type < COUNT_OF(fields_by_type) ? type : 0];
}

static void skip(struct span *input, size_t size)
{
    input->data += size;
    input->size -= size;
}

static size_t body_size(const struct record *record)
{
    size_t size = varint_size(record->type);
    for (const struct field *field = fields_of(record->type); field->kind; field++) {
        const void *value = (const char *)record + field->offset;
        const struct span *span = value;
        size += field->kind == FIELD_SPAN ? varint_size(span->size) + span->size
                                          : varint_size(*(const uint64_t *)value);
    }
    return size;
}

static bool read_fields(struct span body, struct record *record)
{
    memset(record, 0, sizeof *record);
    if (!varint_read(&body, &record->type))
        return false;
    for (const struct field *field = fields_of(record->type); field->kind; field++) {
        void *value = (char *)record + field->offset;
        uint64_t number = 0;
        if (body.size && !varint_read(&body, &number))
            return false;
        if (field->kind == FIELD_NUMBER) {
            *(uint64_t *)value = number;
        } else if (number <= body.size) {
            *(struct span *)value = (struct span){body.data, number};
            skip(&body, number);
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
    for (const struct field *field = fields_of(record->type); field->kind; field++) {
        const void *value = (const char *)record + field->offset;
        if (field->kind == FIELD_NUMBER) {
            out = varint_write(out, *(const uint64_t *)value);
            continue;
        }
        const struct span *span = value;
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
