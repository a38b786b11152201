#include "base/text.h"

#include "base/alloc.h"

#include <wchar.h>

static size_t sequence_size(uint8_t lead)
{
    if (lead < 0x80)
        return 1;
    if (lead < 0xc2 || lead > 0xf4)
        return 0;
    return lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
}

/* Returns the size of the valid sequence that starts `bytes`, or 0. */
static size_t read_sequence(struct span bytes, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t size = sequence_size(bytes.data[0]);
    if (size == 0 || size > bytes.size)
        return 0;
    *code = size == 1 ? bytes.data[0] : bytes.data[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes.data[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes.data[i] & 0x3fU);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[size] || *code > 0x10ffff || surrogate ? 0 : size;
}

uint32_t text_decode(struct span *rest)
{
    uint32_t code = 0;
    size_t size = read_sequence(*rest, &code);
    if (size == 0) {
        size = 1;
        code = TEXT_REPLACEMENT;
    }
    rest->data += size;
    rest->size -= size;
    return code;
}

size_t text_encode(uint32_t code, char utf8[static TEXT_UTF8_MAX])
{
    static const uint8_t leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        utf8[i] = (char)(0x80 | (code & 0x3f));
    utf8[0] = (char)(leads[size] | code);
    return size;
}

void text_append(struct buffer *buffer, uint32_t code)
{
    buffer_commit(buffer, text_encode(code, (char *)buffer_reserve(buffer, TEXT_UTF8_MAX)));
}

uint32_t text_printable(uint32_t code)
{
    if (code >= '\t' && code <= '\r')
        return ' ';
    bool control = code < ' ' || (code >= 0x7f && code <= 0x9f);
    bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return control || reorders ? TEXT_REPLACEMENT : code;
}

int text_code_width(uint32_t code)
{
    int width = code < 0x7f ? 1 : wcwidth((wchar_t)code);
    return width < 0 ? 1 : width;
}

static char *clean(struct span bytes, bool ascii)
{
    struct buffer clean = {0};
    while (bytes.size > 0) {
        uint32_t code = text_printable(text_decode(&bytes));
        if (ascii && code >= 0x80)
            buffer_append(&clean, text_head(span_of("??"), text_code_width(code)));
        else
            text_append(&clean, code);
    }
    char *text = alloc_text(buffer_span(&clean));
    buffer_free(&clean);
    return text;
}

char *text_clean(struct span bytes)
{
    return clean(bytes, false);
}

char *text_clean_ascii(struct span bytes)
{
    return clean(bytes, true);
}

static int take_width(struct span *rest)
{
    return text_code_width(text_printable(text_decode(rest)));
}

int text_width(struct span text)
{
    int width = 0;
    while (text.size > 0)
        width += take_width(&text);
    return width;
}

struct span text_head(struct span text, int columns)
{
    struct span head = {text.data, 0};
    for (struct span rest = text; rest.size > 0;) {
        columns -= take_width(&rest);
        if (columns < 0)
            break;
        head.size = text.size - rest.size;
    }
    return head;
}

struct span text_tail(struct span text, int columns)
{
    for (int excess = text_width(text) - columns; excess > 0 && text.size > 0;)
        excess -= take_width(&text);
    return text;
}

const char *text_find(const char *text, const char *needle)
{
    bool exact = strpbrk(needle, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != NULL;
    return exact ? strstr(text, needle) : strcasestr(text, needle);
}

struct span text_line(const char *text, int columns)
{
    /* No column takes more bytes, apart from marks that have no width. */
    size_t size = strnlen(text, (size_t)columns * TEXT_UTF8_MAX);
    struct span line = text_head((struct span){(const uint8_t *)text, size}, columns);
    const uint8_t *space = text[line.size] ? memrchr(line.data, ' ', line.size) : NULL;
    if (space)
        line.size = (size_t)(space + 1 - line.data);
    return line;
}
