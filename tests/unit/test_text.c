#include "base/source_text.h"
#include "base/text.h"

#include <criterion/criterion.h>
#include <locale.h>
#include <stdlib.h>

static void use_utf8(void)
{
    cr_assert(setlocale(LC_CTYPE, "C.UTF-8"));
}

TestSuite(text, .init = use_utf8);
TestSuite(source_text, .init = use_utf8);

static void expect_clean(const char *bytes, const char *wanted)
{
    char *clean = text_clean(span_of(bytes));
    cr_expect_str_eq(clean, wanted);
    free(clean);
}

Test(text, nothing_that_controls_a_terminal_passes)
{
    expect_clean("a\033[2Jb\177", "a\ufffd[2Jb\ufffd");
    expect_clean("\xc2\x9b"
                 "31m",
                 "\ufffd31m");
    expect_clean("one\ttwo\r\n", "one two  ");
    cr_expect_eq(text_printable(0x202e), TEXT_REPLACEMENT);
}

Test(text, invalid_utf8_is_replaced_byte_by_byte)
{
    expect_clean("caf\xe9!", "caf\ufffd!");
    expect_clean("\xc0\x9b", "\ufffd\ufffd");
    expect_clean("\xe0\x80\x9b", "\ufffd\ufffd\ufffd");
    expect_clean("\xed\xa0\x80", "\ufffd\ufffd\ufffd");
    expect_clean("\xf4\x90\x80\x80", "\ufffd\ufffd\ufffd\ufffd");
    expect_clean("\xe6\x97", "\ufffd\ufffd");
}

Test(text, every_character_survives_encoding)
{
    size_t wrong = 0;
    for (uint32_t code = 0; code <= 0x10ffff; code = code == 0xd7ff ? 0xe000 : code + 1) {
        char utf8[TEXT_UTF8_MAX];
        struct span rest = {(const uint8_t *)utf8, text_encode(code, utf8)};
        wrong += text_decode(&rest) != code || rest.size != 0;
    }
    cr_expect_eq(wrong, 0);
}

Test(text, clipping_never_splits_a_wide_character)
{
    struct span text = span_of("a日本e\u0301");
    cr_expect_eq(text_width(text), 6);
    cr_expect(span_equal(text_head(text, 4), span_of("a日")));
    cr_expect(span_equal(text_head(text, 6), text));
    cr_expect(span_equal(text_tail(text, 4), span_of("本e\u0301")));
    cr_expect_eq(text_head(text, -1).size, 0);
}

Test(text, ascii_keeps_the_width)
{
    char *clean = text_clean_ascii(span_of("é日e\u0301"));
    cr_expect_str_eq(clean, "???e");
    free(clean);
}

Test(text, a_capital_makes_a_search_exact)
{
    cr_expect(text_find("Cart.total", "cart"));
    cr_expect_not(text_find("cart.total", "Cart"));
}

static void expect_line(const char *bytes, size_t number, const char *wanted)
{
    struct source_text source;
    source_text_load(&source, span_of(bytes));
    cr_expect_str_eq(source_text_line(&source, number).text, wanted);
    source_text_free(&source);
}

Test(source_text, lines_are_numbered_as_python_does)
{
    expect_line("a\r\nb\rc\n\fd", 1, "a");
    expect_line("a\r\nb\rc\n\fd", 3, "c");
    expect_line("a\r\nb\rc\n\fd", 4, "d");
    expect_line("a\r\rb", 3, "b");
    expect_line("a\n", 2, "");
    expect_line("", 0, "");
}

Test(source_text, tabs_go_to_the_next_stop)
{
    expect_line("\tx\ty日\tz", 1, "    x   y日 z");
}

Test(source_text, the_encoding_is_honoured)
{
    expect_line("\xef\xbb\xbfx = 'é'", 1, "x = 'é'");
    expect_line("# -*- coding: latin-1 -*-\ns = 'caf\xe9'", 2, "s = 'café'");
    expect_line("#!/bin/python\n# vim: fileencoding=Shift_JIS\n# \x93\xfa", 3, "# 日");
    expect_line("x = 1\n# coding: latin-1\n# \xe9", 3, "# \ufffd");
    expect_line("# coding: no-such\n# é", 2, "# é");
}

Test(source_text, a_long_line_is_cut_but_read_to_its_end)
{
    char *bytes = alloc_format("s = '%10000s' + \"\"\"\nin the string\n", "");
    struct source_text source;
    source_text_load(&source, span_of(bytes));
    cr_expect_eq(strlen(source_text_line(&source, 1).text), SOURCE_LINE_COLUMNS + 3);
    cr_expect(source_text_line(&source, 2).state.triple);
    source_text_free(&source);
    free(bytes);
}

/* One letter a byte: plain, Keyword, Definition, String, Number, Comment. */
static void expect_kinds(const char *line, struct syntax_state state, const char *wanted)
{
    char kinds[100] = "";
    struct syntax_scanner scanner = {.rest = line, .state = state};
    for (struct syntax_token token; syntax_next(&scanner, &token);)
        memset(kinds + strlen(kinds), ".KDSNC"[token.kind], token.text.size);
    cr_expect_str_eq(kinds, wanted);
}

Test(syntax, tokens_cover_the_line)
{
    struct syntax_state none = {0};
    expect_kinds("def f(x=1.5): # if", none, "KKK.D...NNN...CCCC");
    expect_kinds("for rb in rb'#\\'' or x2", none, "KKK....KK.SSSSSSS.KK...");
    expect_kinds(" @app.get(a @ b)", none, ".DDDDDDDD.......");
    expect_kinds("a\" b\"\"\" if", (struct syntax_state){'"', true}, "SSSSSSS.KK");
}

Test(syntax, only_a_backslash_continues_a_short_string)
{
    cr_expect_eq(syntax_after("'open", (struct syntax_state){0}).quote, 0);
    cr_expect_eq(syntax_after("'open\\", (struct syntax_state){0}).quote, '\'');
}
