#include "base/terminal_text.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static char *printed(const struct terminal_text *text, size_t lines, bool colour)
{
    struct buffer out = {0};
    terminal_text_print(text, lines, colour, &out);
    char *result = alloc_text(buffer_span(&out));
    buffer_free(&out);
    return result;
}

/* Fed a byte at a time, since a read can end anywhere. */
static void expect_shown(const char *bytes, bool colour, const char *wanted)
{
    struct terminal_text text = {0};
    for (; *bytes; bytes++)
        terminal_text_feed(&text, (struct span){(const uint8_t *)bytes, 1});
    char *shown = printed(&text, 100, colour);
    cr_expect_str_eq(shown, wanted);
    free(shown);
    terminal_text_free(&text);
}

Test(terminal_text, colours_are_kept_and_closed)
{
    expect_shown("\033[1;31mred\033[m plain", true, "\033[0;1;31mred\033[0m plain\n");
    expect_shown("\033[92ma\r\nb", true, "\033[0;92ma\033[0m\n\033[0;92mb\033[0m\n");
    expect_shown("\033[48;5;200;4mx", true, "\033[0;4;48;5;200mx\033[0m\n");
    expect_shown("\033[38:2::255:0:0mx\033[39my", true, "\033[0;38;5;196mx\033[0my\n");
    expect_shown("\033[31mred", false, "red\n");
}

Test(terminal_text, other_sequences_are_dropped)
{
    expect_shown("a\033[2J\033[H\033[?1049h\033[>4;2m\033(0\033c\ab", true, "ab\n");
    expect_shown("\033]0;title\a\033]8;;link\033\\text\033Pq#0\033\\", true, "text\n");
    expect_shown("\033]never ended\nnext", true, "\nnext\n");
    expect_shown("\xc2\x9b日\xff\xe6!", true, "\ufffd日\ufffd\ufffd!\n");
}

Test(terminal_text, a_line_can_be_redrawn)
{
    expect_shown(" 10% done\r100%\r\n", false, "100% done\n");
    expect_shown("long text\r\033[Kok", false, "ok\n");
    expect_shown("abd\b\033[@c\033[3D\033[P", false, "bcd\n");
    expect_shown("a\tb\033[3Gc", false, "a c     b\n");
}

Test(terminal_text, scrollback_is_bounded)
{
    struct terminal_text text = {0};
    for (int i = 0; i < 3 * TERMINAL_LINES_MAX; i++)
        terminal_text_feed(&text, span_of("old\n"));
    terminal_text_feed(&text, span_of("new\n"));
    char *shown = printed(&text, 2, false);
    cr_expect_str_eq(shown, "old\nnew\n");
    cr_expect_eq(text.end - text.first, TERMINAL_LINES_MAX);
    free(shown);
    terminal_text_free(&text);
}

Test(terminal_text, a_long_line_is_printed_whole)
{
    char *line = alloc_format("%0*d\n", 3 * TERMINAL_LINE_CELLS + 5, 7);
    expect_shown(line, false, line);
    free(line);
}

Test(terminal_text, random_bytes_print_no_control_character)
{
    static const char alphabet[] = "\033\033[[];:?@PKCDGm0199\r\n\b\t\a\\x\xc2\x9b\xe6\xf0";
    struct terminal_text text = {0};
    unsigned seed = 1;
    for (int i = 0; i < 200000; i++) {
        const char *byte = &alphabet[(size_t)rand_r(&seed) % sizeof alphabet];
        terminal_text_feed(&text, (struct span){(const uint8_t *)byte, 1});
    }
    char *shown = printed(&text, TERMINAL_LINES_MAX, false);
    cr_expect_gt(strlen(shown), 10000);
    cr_expect_null(strpbrk(shown, "\033\r\b\t\a"));
    cr_expect_null(strstr(shown, "\xc2\x9b"));
    free(shown);
    terminal_text_free(&text);
}
