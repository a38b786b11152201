#include "base/syntax.h"

static const char *const keywords[] = {
    "False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
    "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
    "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
    "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield",
};

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static bool is_word(char letter)
{
    unsigned char lower = (unsigned char)letter | 0x20;
    return is_digit(letter) || letter == '_' || (lower >= 'a' && lower <= 'z') || lower >= 0x80;
}

static bool is_quote(char letter)
{
    return letter == '"' || letter == '\'';
}

static bool is_triple(const char *at, char quote)
{
    return at[0] == quote && at[1] == quote && at[2] == quote;
}

static bool is_keyword(struct span word)
{
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (keywords[i][0] == (char)word.data[0] && span_equal(word, span_of(keywords[i])))
            return true;
    return false;
}

static const char *skip_word(const char *at, bool dotted)
{
    while (is_word(*at) || (dotted && *at == '.'))
        at++;
    return at;
}

static const char *close_string(const char *at, struct syntax_state *state)
{
    for (; *at; at++) {
        if (*at == '\\') {
            if (*++at == '\0')
                return at;
        } else if (state->triple ? is_triple(at, state->quote) : *at == state->quote) {
            at += state->triple ? 3 : 1;
            *state = (struct syntax_state){0};
            return at;
        }
    }
    if (!state->triple)
        *state = (struct syntax_state){0};
    return at;
}

static enum syntax_kind scan_word(struct syntax_scanner *scanner)
{
    const char *start = scanner->rest;
    scanner->rest = skip_word(start, false);
    struct span word = {(const uint8_t *)start, (size_t)(scanner->rest - start)};
    bool defined = scanner->defining;
    scanner->defining = span_equal(word, span_of("def")) || span_equal(word, span_of("class"));
    if (defined)
        return SYNTAX_DEFINITION;
    return is_keyword(word) ? SYNTAX_KEYWORD : SYNTAX_PLAIN;
}

static enum syntax_kind scan(struct syntax_scanner *scanner)
{
    const char *at = scanner->rest;
    size_t prefix = strspn(at, "rbfutRBFUT");
    if (!scanner->state.quote && prefix <= 2 && is_quote(at[prefix])) {
        at += prefix;
        scanner->state = (struct syntax_state){*at, is_triple(at, *at)};
        at += scanner->state.triple ? 3 : 1;
    }
    if (scanner->state.quote) {
        scanner->rest = close_string(at, &scanner->state);
        return SYNTAX_STRING;
    }
    if (*at == '#') {
        scanner->rest += strlen(at);
        return SYNTAX_COMMENT;
    }
    if (is_digit(*at) || (*at == '@' && !scanner->started)) {
        scanner->rest = skip_word(at + 1, true);
        return *at == '@' ? SYNTAX_DEFINITION : SYNTAX_NUMBER;
    }
    if (is_word(*at))
        return scan_word(scanner);
    scanner->rest += *at == ' ' ? strspn(at, " ") : 1;
    return SYNTAX_PLAIN;
}

bool syntax_next(struct syntax_scanner *scanner, struct syntax_token *token)
{
    const char *start = scanner->rest;
    if (*start == '\0')
        return false;
    token->kind = scan(scanner);
    token->text = (struct span){(const uint8_t *)start, (size_t)(scanner->rest - start)};
    scanner->started |= *start != ' ';
    return true;
}

struct syntax_state syntax_after(const char *line, struct syntax_state state)
{
    struct syntax_scanner scanner = {.rest = line, .state = state};
    struct syntax_token token;
    while (syntax_next(&scanner, &token))
        continue;
    return scanner.state;
}
