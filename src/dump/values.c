#include "dump/values.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json_text.h"
#include "base/number.h"
#include "base/text.h"

#define WORD ((int32_t)sizeof(uintptr_t))
#define MAX_VARIABLES 100
#define MAX_NAME_SIZE 256
#define MAX_TEXT_SIZE 120
#define MAX_ITEMS 10
#define MAX_DEPTH 3
/* No item is begun once a value is this long. */
#define MAX_VALUE_SIZE 240
#define MAX_SLOTS_SEARCHED 1024
#define DIGIT_BITS 30
#define MAX_DIGITS 4
#define FLAG_HEAP_TYPE (1U << 9)
/* Python writes a float without an exponent between these powers of ten. */
#define LEAST_PLAIN_EXPONENT (-4)
#define MOST_PLAIN_EXPONENT 15

struct shown {
    struct py_reader *reader;
    struct buffer text;
};

struct integer {
    bool is_negative, is_read;
    size_t digits;
    unsigned __int128 magnitude;
};

struct type_name values_type_name(struct py_reader *reader, uintptr_t object)
{
    struct type_name name;
    uintptr_t type = py_type_of(reader, object);
    name.text[py_type_name(reader, type, (uint8_t *)name.text, sizeof name.text - 1)] = '\0';
    return name;
}

char *values_text(struct py_reader *reader, uintptr_t object)
{
    uint8_t bytes[MAX_NAME_SIZE];
    return alloc_text((struct span){bytes, py_text(reader, object, bytes, sizeof bytes)});
}

static struct integer read_integer(struct py_reader *reader, uintptr_t object)
{
    const struct py_runtime *runtime = reader->runtime;
    intptr_t size = (intptr_t)py_word(reader, object, runtime->at.object_count);
    /* From 3.12 the lowest three bits of the size are flags, with 2 for a negative number. */
    struct integer number = {.is_negative = size < 0, .digits = (size_t)labs(size)};
    if (runtime->layout->minor >= 12)
        number = (struct integer){.is_negative = (size & 3) == 2, .digits = (size_t)size >> 3};
    uint32_t digits[MAX_DIGITS];
    number.is_read = number.digits <= MAX_DIGITS &&
                     reader->read(reader, object + runtime->at.object_count + WORD, digits,
                                  number.digits * sizeof *digits);
    for (size_t i = number.digits; number.is_read && i-- > 0;)
        number.magnitude = number.magnitude << DIGIT_BITS | digits[i];
    return number;
}

uint64_t values_number(struct py_reader *reader, uintptr_t object)
{
    if (!values_is_a(reader, object, "int"))
        return 0;
    struct integer number = read_integer(reader, object);
    return number.is_negative || number.magnitude > UINT64_MAX ? 0 : (uint64_t)number.magnitude;
}

bool values_is_false(struct py_reader *reader, uintptr_t object)
{
    return values_is_a(reader, object, "bool") && !read_integer(reader, object).magnitude;
}

static void put(struct shown *shown, const char *text)
{
    buffer_append(&shown->text, span_of(text));
}

static void put_made(struct shown *shown, char *text)
{
    put(shown, text);
    free(text);
}

static void show_integer(struct shown *shown, uintptr_t object)
{
    struct integer number = read_integer(shown->reader, object);
    if (!number.is_read) {
        put_made(shown, alloc_format("<int of about %zu bits>", number.digits * DIGIT_BITS));
        return;
    }
    char digits[48] = "", *first = digits + sizeof digits - 1;
    do
        *--first = (char)('0' + number.magnitude % 10);
    while (number.magnitude /= 10);
    put(shown, number.is_negative ? "-" : "");
    put(shown, first);
}

/* With the fewest digits that give the same number back. */
static void show_float(struct shown *shown, uintptr_t object)
{
    uintptr_t bits = py_word(shown->reader, object, inspection_fields(shown->reader));
    double value;
    memcpy(&value, &bits, sizeof value);
    if (!isfinite(value)) {
        put(shown, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
        return;
    }
    char text[40];
    int decimals = -1;
    do
        snprintf(text, sizeof text, "%.*e", ++decimals, value);
    while (strtod(text, NULL) != value);
    long exponent = strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent >= LEAST_PLAIN_EXPONENT && exponent <= MOST_PLAIN_EXPONENT)
        snprintf(text, sizeof text, "%.*f", (int)number_max(decimals - exponent, 1), value);
    put(shown, text);
}

static void show_quoted(struct shown *shown, struct span text, bool is_bytes, bool is_cut)
{
    static const char escaped[] = "\\\n\r\t", letters[] = "\\nrt";
    bool is_double = memchr(text.data, '\'', text.size) && !memchr(text.data, '"', text.size);
    const char *quote = is_double ? "\"" : "'";
    put(shown, is_bytes ? "b" : "");
    put(shown, quote);
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        const char *special = byte ? strchr(escaped, byte) : NULL;
        if (special || byte == (uint8_t)*quote)
            put_made(shown, alloc_format("\\%c", special ? letters[special - escaped] : *quote));
        else if (byte < ' ' || byte == 0x7f || (is_bytes && byte > 0x7f))
            put_made(shown, alloc_format("\\x%02x", byte));
        else
            buffer_append(&shown->text, (struct span){text.data + i, 1});
    }
    put(shown, quote);
    put(shown, is_cut ? "..." : "");
}

static void show_text(struct shown *shown, uintptr_t object)
{
    uint8_t bytes[MAX_TEXT_SIZE];
    struct span text = {bytes, py_text(shown->reader, object, bytes, sizeof bytes)};
    size_t characters = 0;
    for (struct span rest = text; rest.size; characters++)
        text_decode(&rest);
    show_quoted(shown, text, false,
                characters <
                    py_word(shown->reader, object, shown->reader->runtime->at.text_length));
}

static void show_bytes(struct shown *shown, uintptr_t object)
{
    uint8_t bytes[MAX_TEXT_SIZE];
    struct py_extent all = py_bytes(shown->reader, object);
    size_t size = all.size < sizeof bytes ? all.size : sizeof bytes;
    size = shown->reader->read(shown->reader, all.address, bytes, size) ? size : 0;
    show_quoted(shown, (struct span){bytes, size}, true, size < all.size);
}

/* The first items of a container. A dict's come with their keys. */
struct items {
    const char *opening, *closing;
    size_t total, count;
    uintptr_t keys[MAX_ITEMS], values[MAX_ITEMS];
};

static void read_sequence(struct items *items, struct py_reader *reader, uintptr_t first)
{
    for (; items->count < items->total && items->count < MAX_ITEMS; items->count++)
        items->values[items->count] = py_word(reader, first, (int32_t)items->count * WORD);
}

static void read_dict(struct items *items, struct py_reader *reader, uintptr_t dict)
{
    struct py_entries entries = py_entries_of_dict(reader, dict);
    for (size_t i = 0; i < entries.count && i < MAX_SLOTS_SEARCHED && items->count < MAX_ITEMS;
         i++) {
        items->keys[items->count] = py_word(reader, entries.first_key + i * entries.stride, 0);
        items->values[items->count] = py_entry_value(reader, &entries, i);
        items->count += items->keys[items->count] && items->values[items->count];
    }
}

/* A slot is a key and its hash, which is -1 for one that was removed. */
static void read_set(struct items *items, struct py_reader *reader, uintptr_t set)
{
    const struct py_offsets *at = &reader->runtime->at;
    uintptr_t mask = py_word(reader, set, at->set_mask),
              table = py_word(reader, set, at->set_table);
    items->total = py_word(reader, set, at->set_mask - WORD);
    for (size_t i = 0; i <= mask && i < MAX_SLOTS_SEARCHED && items->count < MAX_ITEMS; i++) {
        uintptr_t slot = table + i * 2 * WORD;
        items->values[items->count] = py_word(reader, slot, 0);
        items->count += items->values[items->count] && py_word(reader, slot, WORD) != UINTPTR_MAX;
    }
}

static bool read_items(struct items *items, struct py_reader *reader, uintptr_t object,
                       const char *type)
{
    const struct py_offsets *at = &reader->runtime->at;
    size_t total = py_word(reader, object, at->object_count);
    if (strcmp(type, "list") == 0) {
        *items = (struct items){.opening = "[", .closing = "]", .total = total};
        read_sequence(items, reader, py_word(reader, object, at->object_count + WORD));
    } else if (strcmp(type, "tuple") == 0) {
        *items = (struct items){.opening = "(", .closing = total == 1 ? ",)" : ")", .total = total};
        read_sequence(items, reader, object + at->tuple_items);
    } else if (strcmp(type, "dict") == 0) {
        *items = (struct items){.opening = "{", .closing = "}", .total = total};
        read_dict(items, reader, object);
    } else if (strcmp(type, "set") == 0 || strcmp(type, "frozenset") == 0) {
        bool is_frozen = *type == 'f';
        *items = (struct items){.opening = is_frozen ? "frozenset({" : "{",
                                .closing = is_frozen ? "})" : "}"};
        read_set(items, reader, object);
        if (!items->total)
            *items = (struct items){.opening = type, .closing = "()"};
    } else {
        return false;
    }
    return true;
}

/* MAX_DEPTH bounds the recursion. */
static void show(struct shown *shown, uintptr_t object, int depth);

static void show_items(struct shown *shown, const struct items *items, int depth)
{
    size_t done = 0;
    put(shown, items->opening);
    for (; done < items->count && depth < MAX_DEPTH && shown->text.end < MAX_VALUE_SIZE; done++) {
        put(shown, done ? ", " : "");
        if (items->keys[done]) {
            show(shown, items->keys[done], depth + 1);
            put(shown, ": ");
        }
        show(shown, items->values[done], depth + 1);
    }
    if (done < items->total)
        put_made(shown, alloc_format("%s... %zu more", done ? ", " : "", items->total - done));
    put(shown, items->closing);
}

static void show(struct shown *shown, uintptr_t object, int depth)
{
    struct py_reader *reader = shown->reader;
    struct type_name name = values_type_name(reader, object);
    uintptr_t flags = py_word(reader, py_type_of(reader, object), reader->runtime->at.type_flags);
    /* A class can be given any name. */
    const char *type = flags & FLAG_HEAP_TYPE ? "" : name.text;
    struct items items;
    if (strcmp(type, "NoneType") == 0)
        put(shown, "None");
    else if (strcmp(type, "bool") == 0)
        put(shown, read_integer(reader, object).magnitude ? "True" : "False");
    else if (strcmp(type, "int") == 0)
        show_integer(shown, object);
    else if (strcmp(type, "float") == 0)
        show_float(shown, object);
    else if (strcmp(type, "str") == 0)
        show_text(shown, object);
    else if (strcmp(type, "bytes") == 0)
        show_bytes(shown, object);
    else if (read_items(&items, reader, object, type))
        show_items(shown, &items, depth);
    else
        put_made(shown, alloc_format("<%s>", name.text[0] ? name.text : "unreadable"));
}

json_t *values_of_frame(struct py_reader *reader, const struct dump_frame *frame)
{
    const struct py_offsets *at = &reader->runtime->at;
    /* As in py_local_index. */
    const int32_t lists[] = {at->code_local_names, at->code_cell_names, at->code_free_names};
    json_t *locals = json_object();
    int32_t index = 0;
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        uintptr_t names = py_word(reader, frame->code->address, lists[list]);
        size_t count = py_tuple_size(reader, names);
        for (size_t i = 0; i < count && index < MAX_VARIABLES; i++) {
            uintptr_t value = py_local(reader, frame->address, index++);
            if (!value)
                continue;
            struct shown shown = {.reader = reader};
            char *name = values_text(reader, py_tuple_item(reader, names, i));
            show(&shown, value, 0);
            json_object_set_new(locals, name, json_from_bytes(buffer_span(&shown.text)));
            buffer_free(&shown.text);
            free(name);
        }
    }
    return locals;
}
