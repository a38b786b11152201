#include "profile/feed/source_match.h"

#include <ctype.h>

#include "profile/model/file_text.h"

#define MAX_DECORATOR_LINES 500
/* A tool may rename code. With this many identifiers in their places it is the same code. */
#define CONVINCING_NAMES 3

/* Other bytes are in the file's own encoding, where columns and names are not as the code's. */
static bool is_ascii(struct span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] & 0x80)
            return false;
    return true;
}

static bool has_word(struct span line, uint16_t hash)
{
    for (size_t start = 0, end = 0; start < line.size; start = ++end) {
        while (end < line.size && evidence_is_word_byte(line.data[end]))
            end++;
        if (end > start && evidence_hash((struct span){line.data + start, end - start}) == hash)
            return true;
    }
    return false;
}

static bool can_end_at(struct span line, size_t column)
{
    if (column >= line.size)
        return column == line.size;
    /* Text in an f-string ends anywhere before a brace or the closing quote. */
    return strchr("{'\"", line.data[column]) ||
           (!isspace(line.data[column - 1]) && !(evidence_is_word_byte(line.data[column - 1]) &&
                                                 evidence_is_word_byte(line.data[column])));
}

static bool defines(const struct profile *profile, uint32_t file_id, const char *function,
                    uint32_t number)
{
    const char *dot = strrchr(function, '.');
    struct span name = span_of(dot ? dot + 1 : function);
    if (span_equal(name, span_of("<lambda>")))
        name = span_of("lambda");
    if (!name.size || name.data[0] == '<' || !is_ascii(name) ||
        span_equal(name, span_of("__annotate__")))
        return true;
    struct span line = file_text_trim(profile_source_line(profile, file_id, number));
    /* A decorated function starts at its first decorator. */
    int more = line.size && line.data[0] == '@' ? MAX_DECORATOR_LINES : 0;
    for (; !has_word(line, evidence_hash(name)); more--) {
        if (!more || file_text_defined_name(line).size)
            return false;
        line = profile_source_line(profile, file_id, ++number);
    }
    return true;
}

struct score {
    /* Identifiers that are on their lines; that are not, and that a tool may have added. */
    size_t found, doubtful;
    bool contradicted;
    /* Of the columns: as they are, and for a tool that compiled the function without its indent. */
    bool misplaced[2];
};

static void score_mark(struct score *score, struct span line, const struct evidence_mark *mark,
                       size_t indent)
{
    if (!is_ascii(line))
        return;
    struct span code = file_text_trim(line);
    /* Tools put their own imports on the first line, whatever it holds. */
    bool is_empty = !code.size || (code.data[0] == '#' && !memchr(code.data, '{', code.size) &&
                                   !memchr(code.data, '}', code.size));
    if (is_empty) {
        score->contradicted |= mark->line > 1;
        score->doubtful += mark->names[0] != 0;
        return;
    }
    if (mark->end_column) {
        score->misplaced[0] |= !can_end_at(line, mark->end_column);
        score->misplaced[1] |= !can_end_at(line, mark->end_column + indent);
    }
    for (size_t i = 0; i < EVIDENCE_MARK_NAMES && mark->names[i]; i++) {
        if (has_word(line, mark->names[i]))
            score->found++;
        else if (mark->end_column)
            score->contradicted = true;
        else
            score->doubtful++;
    }
}

bool source_matches(const struct profile *profile, uint32_t file_id, const char *function,
                    uint32_t first_line, const struct evidence *evidence)
{
    /* An empty module still has a line. */
    if (evidence->last_line > profile_source(profile, file_id).line_count &&
        evidence->last_line > 1)
        return false;
    struct span first = profile_source_line(profile, file_id, first_line);
    size_t indent = (size_t)(file_text_trim(first).data - first.data);
    struct score score = {0};
    for (size_t i = 0; i < evidence->mark_count; i++)
        score_mark(&score, profile_source_line(profile, file_id, evidence->marks[i].line),
                   &evidence->marks[i], indent);
    return !score.contradicted && !(score.misplaced[0] && score.misplaced[1]) &&
           (!score.doubtful || score.doubtful < score.found) &&
           (defines(profile, file_id, function, first_line) ||
            (score.found >= CONVINCING_NAMES && !score.doubtful));
}

static bool any_line_has(const struct profile *profile, uint32_t file_id, uint32_t first,
                         uint32_t last, const char *word)
{
    for (uint32_t number = first; number <= last; number++)
        if (has_word(profile_source_line(profile, file_id, number), evidence_hash(span_of(word))))
            return true;
    return false;
}

/* "f" or "Cart" is defined above "f.<locals>.<lambda>" or "Cart.total". */
static bool defines_outermost(const struct profile *profile, uint32_t file_id, const char *function,
                              uint32_t number)
{
    struct span outer = file_text_identifier(span_of(function));
    if (!outer.size || function[outer.size] != '.')
        return true;
    for (; number; number--)
        if (span_equal(file_text_defined_name(profile_source_line(profile, file_id, number)),
                       outer))
            return true;
    return false;
}

bool source_proves(const struct profile *profile, uint32_t file_id, const char *function,
                   uint32_t first_line, const struct evidence *evidence)
{
    uint32_t line_count = profile_source(profile, file_id).line_count;
    if (!first_line || first_line > evidence->last_line || evidence->last_line > line_count ||
        !defines(profile, file_id, function, first_line) ||
        !source_matches(profile, file_id, function, first_line, evidence))
        return false;
    const char *dot = strrchr(function, '.'), *name = dot ? dot + 1 : function;
    struct span line = file_text_trim(profile_source_line(profile, file_id, first_line));
    /* A comprehension's "for" can come after its last instruction's line. */
    bool is_there =
        name[0] != '<'
            ? file_text_defined_name(line).size || (line.size && line.data[0] == '@')
            : strcmp(name, "<lambda>") == 0 ||
                  any_line_has(profile, file_id, first_line, evidence->last_line + 1, "for");
    return is_there && defines_outermost(profile, file_id, function, first_line);
}
