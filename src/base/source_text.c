#include "base/source_text.h"

#include "base/text.h"

#include <ctype.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TAB_COLUMNS = 4,
    CODING_MAX = 40,
};

/* Python's names for encodings, where iconv has another. */
static const struct {
    const char *python, *iconv;
} coding_names[] = {
    {"latin-1", "ISO-8859-1"}, {"latin", "ISO-8859-1"},    {"iso-latin-1", "ISO-8859-1"},
    {"utf-8-sig", "UTF-8"},    {"mac-roman", "MACINTOSH"}, {"macroman", "MACINTOSH"},
};

static struct span take_line(struct span *rest)
{
    struct span line = {rest->data, 0};
    while (line.size < rest->size && line.data[line.size] != '\n' && line.data[line.size] != '\r')
        line.size++;
    size_t taken = line.size;
    if (taken < rest->size && rest->data[taken] == '\r')
        taken++;
    if (taken < rest->size && rest->data[taken] == '\n')
        taken++;
    rest->data += taken;
    rest->size -= taken;
    return line;
}

static bool read_coding(const char *comment, char name[static CODING_MAX])
{
    for (const char *at = comment; (at = strstr(at, "coding")); at++) {
        if (sscanf(at, "coding%*1[:=] %39[-_.a-zA-Z0-9]", name) != 1)
            continue;
        for (char *letter = name; *letter; letter++)
            *letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
        return true;
    }
    return false;
}

/* PEP 263: a comment on the first line, or on the second if the first has no code. */
static bool find_coding(struct span bytes, char name[static CODING_MAX])
{
    bool found = false, code = false;
    for (int number = 1; number <= 2 && bytes.size > 0 && !found && !code; number++) {
        char *line = alloc_text(take_line(&bytes));
        const char *start = line + strspn(line, " \t\f");
        found = *start == '#' && read_coding(start, name);
        code = *start != '#' && *start != '\0';
        free(line);
    }
    return found;
}

static const char *iconv_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(coding_names); i++)
        if (strcmp(name, coding_names[i].python) == 0)
            return coding_names[i].iconv;
    return name;
}

static bool convert(struct span bytes, const char *coding, struct buffer *utf8)
{
    iconv_t converter = iconv_open("UTF-8", iconv_name(coding));
    if ((intptr_t)converter == -1)
        return false;
    char *in = (char *)bytes.data;
    while (bytes.size > 0) {
        size_t room = bytes.size * TEXT_UTF8_MAX, left = room;
        char *out = (char *)buffer_reserve(utf8, room);
        size_t result = iconv(converter, &in, &bytes.size, &out, &left);
        buffer_commit(utf8, room - left);
        if (result == (size_t)-1 && bytes.size > 0) {
            text_append(utf8, TEXT_REPLACEMENT);
            in++;
            bytes.size--;
        }
    }
    iconv_close(converter);
    return true;
}

static char *expand(struct span line, struct buffer *scratch)
{
    for (int column = 0; line.size > 0;) {
        uint32_t code = text_decode(&line);
        if (code == '\t') {
            int spaces = TAB_COLUMNS - column % TAB_COLUMNS;
            buffer_append(scratch, text_head(span_of("    "), spaces));
            column += spaces;
        } else if (code != '\f') {
            code = text_printable(code);
            text_append(scratch, code);
            column += text_code_width(code);
        }
    }
    char *text = alloc_text(buffer_span(scratch));
    buffer_consume(scratch, buffer_span(scratch).size);
    return text;
}

static char *shorten(char *text)
{
    struct span head = text_head(span_of(text), SOURCE_LINE_COLUMNS);
    if (text[head.size] == '\0')
        return text;
    char *shorter = alloc_format("%.*s...", (int)head.size, text);
    free(text);
    return shorter;
}

void source_text_load(struct source_text *source, struct span bytes)
{
    struct buffer converted = {0}, scratch = {0};
    char coding[CODING_MAX];
    if (bytes.size >= 3 && memcmp(bytes.data, "\xef\xbb\xbf", 3) == 0)
        bytes = (struct span){bytes.data + 3, bytes.size - 3};
    else if (find_coding(bytes, coding) && convert(bytes, coding, &converted))
        bytes = buffer_span(&converted);

    *source = (struct source_text){0};
    struct syntax_state state = {0};
    while (bytes.size > 0) {
        char *text = expand(take_line(&bytes), &scratch);
        struct syntax_state next = syntax_after(text, state);
        ARRAY_PUSH(source->lines, (struct source_line){shorten(text), state});
        state = next;
    }
    buffer_free(&scratch);
    buffer_free(&converted);
}

void source_text_free(struct source_text *source)
{
    for (size_t i = 0; i < source->lines.count; i++)
        free(source->lines.items[i].text);
    free(source->lines.items);
    *source = (struct source_text){0};
}

struct source_line source_text_line(const struct source_text *source, size_t number)
{
    if (number == 0 || number > source->lines.count)
        return (struct source_line){.text = ""};
    return source->lines.items[number - 1];
}

struct source_line source_text_statement(const struct source_text *source, size_t number)
{
    struct source_line line = source_text_line(source, number);
    line.text += strspn(line.text, " ");
    return line;
}
