#include "report/page.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/text.h"

#define UNLIMITED_WIDTH 100000
#define WRAP_INDENT 2

static const char *const escapes[] = {
    [PAGE_BOLD] = "\033[1m",     [PAGE_DIM] = "\033[2m",   [PAGE_HOT] = "\033[1;31m",
    [PAGE_WARNING] = "\033[33m", [PAGE_GOOD] = "\033[32m",
};

static int width_of(const struct page *page)
{
    return page->options->width > 0 ? page->options->width : UNLIMITED_WIDTH;
}

void page_add(struct page *page, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        return;
    char *clean =
        page->options->ascii ? text_clean_ascii(span_of(text)) : text_clean(span_of(text));
    buffer_append(&page->line, span_of(clean));
    free(clean);
    free(text);
}

void page_cell(struct page *page, const char *text, int width)
{
    int padding = (int)number_max(abs(width) - text_width(span_of(text)), 0);
    page_add(page, " %*s%s%*s", width > 0 ? padding : 0, "", text, width < 0 ? padding : 0, "");
}

int page_room(const struct page *page)
{
    return width_of(page) - text_width(buffer_span(&page->line));
}

void page_path(struct page *page, const char *path, int spare)
{
    int room = (int)number_max(page_room(page) - spare, 16);
    if (text_width(span_of(path)) <= room)
        page_add(page, "%s", path);
    else
        page_add(page, "...%s", (const char *)text_tail(span_of(path), room - 3).data);
}

bool page_has_rows(const struct page *page, size_t count)
{
    return !page->row_limit || page->rows + count <= page->row_limit;
}

static void write_row(struct page *page, int indent, struct span text, enum page_style style)
{
    if (!page_has_rows(page, 1))
        return;
    page->rows++;
    while (text.size && text.data[text.size - 1] == ' ')
        text.size--;
    bool styled = page->options->color && style != PAGE_PLAIN && text.size;
    fprintf(page->out, "%s%*s%.*s%s\n", styled ? escapes[style] : "", indent, "", (int)text.size,
            (const char *)text.data, styled ? "\033[0m" : "");
}

void page_end_line(struct page *page, enum page_style style)
{
    struct span line = buffer_span(&page->line);
    write_row(page, 0, text_head(line, width_of(page)), style);
    buffer_consume(&page->line, line.size);
}

void page_end_paragraph(struct page *page, enum page_style style)
{
    for (int indent = 0; buffer_span(&page->line).size; indent = page->wrap_indent ?: WRAP_INDENT) {
        struct span rest = buffer_span(&page->line);
        struct span row = text_head(rest, (int)number_max(width_of(page) - indent, 2));
        const uint8_t *space = row.size < rest.size ? memrchr(rest.data, ' ', row.size + 1) : NULL;
        if (space)
            row.size = (size_t)(space + 1 - row.data);
        write_row(page, indent, row, style);
        buffer_consume(&page->line, row.size);
    }
}

void page_heading(struct page *page, const char *title)
{
    page_end_line(page, PAGE_PLAIN);
    page_add(page, "%s", title);
    page_end_line(page, PAGE_BOLD);
}

bool page_finish(struct page *page)
{
    buffer_free(&page->line);
    return fflush(page->out) == 0 && !ferror(page->out);
}

char *page_where(const struct place *place)
{
    const char *slash = strrchr(place->file, '/');
    const char *name = slash ? slash + 1 : place->file;
    return place->line ? alloc_format("%s:%u", name, place->line) : alloc_format("%s", name);
}
