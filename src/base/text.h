/* Any bytes as text that is safe to show on a terminal.
 *
 * Safety does not depend on the locale. Widths do: they are wcwidth's, and 1 where it has none. */
#pragma once

#include "base/buffer.h"

#define TEXT_REPLACEMENT 0xfffdU
#define TEXT_UTF8_MAX 4

/* Takes one character from `rest`, which must not be empty. A byte that starts no valid UTF-8
 * sequence is taken alone and gives TEXT_REPLACEMENT. */
uint32_t text_decode(struct span *rest);
/* Returns how many bytes it wrote. */
size_t text_encode(uint32_t code, char utf8[static TEXT_UTF8_MAX]);
void text_append(struct buffer *buffer, uint32_t code);

/* A space for a tab or line break; TEXT_REPLACEMENT for any other character that would control
 * the terminal or reorder the line; otherwise `code`. */
uint32_t text_printable(uint32_t code);
int text_code_width(uint32_t code);

/* A printable UTF-8 copy, to be freed. */
char *text_clean(struct span bytes);
/* The same in ASCII, with a '?' for each column of any other character. */
char *text_clean_ascii(struct span bytes);

/* These measure text as it would be once cleaned. */
int text_width(struct span text);
/* The longest start, and the longest end, that fit in `columns`. */
struct span text_head(struct span text, int columns);
struct span text_tail(struct span text, int columns);

/* The same start, ended after a space if more follows. Never empty unless the text is. */
struct span text_line(const char *text, int columns);

/* As strstr, but it ignores the case of ASCII letters unless `needle` has a capital. */
const char *text_find(const char *text, const char *needle);
