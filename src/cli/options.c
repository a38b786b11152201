#include "cli/options.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "cli/option_table.h"
#include "cli/push.h"
#include "profile/query/columns.h"
#include "report/recorder.h"

#define DELAY_DEFAULT_S 0.5
#define SIMILAR_START_SIZE 5
#define MAX_SIZE_BYTES 0x1p60

struct parser {
    struct options *options;
    char *const *next;
    /* The option that chose the mode. */
    const struct option_spec *chooser;
    ARRAY(const struct option_spec *) given;
    struct error *error;
};

static bool store_number(const struct option_spec *spec, const char *value, double *field,
                         struct error *error)
{
    char *end;
    bool whole = spec->type == OPTION_WHOLE_NUMBER;
    *field = strtod(value, &end);
    if (end != value && !*end && *field >= spec->low && *field <= spec->high &&
        (!whole || *field == floor(*field)))
        return true;
    return error_set(error, "bad value '%s' for %s; give a %snumber from %g to %.0f", value,
                     spec->name, whole ? "whole " : "", spec->low, spec->high);
}

bool options_parse_number(const char *option, const char *name, const char *text, double *number,
                          struct error *error)
{
    const struct option_spec *found = option_table;
    while (strcmp(found->name, option) != 0)
        found++;
    struct option_spec spec = *found;
    spec.name = name;
    return store_number(&spec, text, number, error);
}

bool options_parse_size(const char *name, const char *text, double *bytes, struct error *error)
{
    static const char prefixes[] = "KMGT";
    char *rest;
    *bytes = strtod(text, &rest);
    rest += strspn(rest, " ");
    const char *prefix = *rest ? strchr(prefixes, toupper((uint8_t)*rest)) : NULL;
    if (prefix) {
        *bytes = ldexp(*bytes, 10 * (int)(prefix - prefixes + 1));
        rest += 1 + (rest[1] == 'i');
    }
    if (isdigit((uint8_t)*text) && (!*rest || strcasecmp(rest, "B") == 0) &&
        *bytes >= RECORDER_LEAST_KEEP_BYTES && *bytes < MAX_SIZE_BYTES)
        return true;
    return error_set(error,
                     "bad value '%s' for %s; give a size of at least %dK, such as 500M or 2G", text,
                     name, RECORDER_LEAST_KEEP_BYTES >> 10);
}

static bool store(struct parser *parser, const struct option_spec *spec, const char *value)
{
    void *field = (char *)parser->options + spec->field;
    if (spec->type == OPTION_MODE || spec->type == OPTION_FLAG) {
        if (spec->type == OPTION_FLAG)
            *(bool *)field = true;
        return !value ||
               error_set(parser->error, "%s takes no value; see pytop --help", spec->name);
    }
    /* In `-o --headless` the file was forgotten. */
    if (!value && *parser->next && strncmp(*parser->next, "--", 2) != 0)
        value = *parser->next++;
    if (!value || !*value)
        return error_set(parser->error, "%s needs a value, as in %s %s", spec->name, spec->name,
                         spec->value);
    if (spec->once && *(const char **)field)
        return error_set(parser->error, "%s is given twice; leave one out", spec->name);
    if (spec->type == OPTION_TEXT)
        *(const char **)field = value;
    else if (spec->type == OPTION_LIST)
        ARRAY_PUSH(*(struct words *)field, value);
    else if (spec->type == OPTION_SIZE)
        return options_parse_size(spec->name, value, field, parser->error);
    else
        return store_number(spec, value, field, parser->error);
    return true;
}

static bool only_prints(enum mode mode)
{
    return mode == MODE_HELP || mode == MODE_VERSION;
}

static bool take(struct parser *parser, const struct option_spec *spec, const char *value)
{
    ARRAY_PUSH(parser->given, spec);
    if (spec->chooses) {
        if (parser->chooser && !only_prints(spec->chooses) &&
            (parser->chooser != spec || spec->type == OPTION_TEXT || spec->letter == 'p'))
            return error_set(parser->error, "%s cannot follow %s; give one of them", spec->name,
                             parser->chooser->name);
        parser->chooser = spec;
        parser->options->mode = spec->chooses;
    }
    return store(parser, spec, value);
}

static size_t common_start(const char *a, const char *b)
{
    size_t size = 0;
    while (a[size] && a[size] == b[size])
        size++;
    return size;
}

static bool take_long(struct parser *parser, const char *word)
{
    size_t length = strcspn(word, "="), best = SIMILAR_START_SIZE - 1;
    const char *similar = NULL;
    for (size_t i = 0; i < option_count; i++) {
        const struct option_spec *spec = &option_table[i];
        size_t common = common_start(word, spec->name);
        if (common == length && !spec->name[length])
            return take(parser, spec, word[length] ? word + length + 1 : NULL);
        if (common > best) {
            best = common;
            similar = spec->name;
        }
    }
    if (similar)
        return error_set(parser->error, "unknown option %.*s; did you mean %s? See pytop --help",
                         (int)length, word, similar);
    return error_set(parser->error, "unknown option %.*s; see pytop --help", (int)length, word);
}

static bool take_letters(struct parser *parser, const char *word)
{
    for (const char *letter = word + 1; *letter; letter++) {
        const struct option_spec *spec = option_table;
        while (spec < option_table + option_count && spec->letter != *letter)
            spec++;
        if (spec == option_table + option_count)
            return error_set(parser->error, "unknown option %s; see pytop --help", word);
        if (spec->value)
            return take(parser, spec, letter[1] ? letter + 1 : NULL);
        if (!take(parser, spec, NULL))
            return false;
    }
    return true;
}

/* -m and -c are Python's, and start the command. */
static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] && word[1] != 'm' && word[1] != 'c';
}

static bool take_words(struct parser *parser)
{
    struct options *options = parser->options;
    bool ended = false;
    while (*parser->next && !only_prints(options->mode)) {
        const char *word = *parser->next;
        if ((ended || !is_option(word)) && options->mode != MODE_DIFF)
            break;
        parser->next++;
        if (ended || !is_option(word))
            ARRAY_PUSH(options->diff_files, word);
        else if (strcmp(word, "--") == 0)
            ended = true;
        else if (!(word[1] == '-' ? take_long : take_letters)(parser, word))
            return false;
    }
    options->command = parser->next;
    return true;
}

static bool check_sort(const char *name, struct error *error)
{
    enum column_id id;
    if (!name || column_find(name, &id))
        return true;
    char *names = column_names();
    error_set(error, "bad value '%s' for --sort; give one of %s", name, names);
    free(names);
    return false;
}

static bool fits(const struct option_spec *spec, const struct options *options, enum mode mode)
{
    return !spec->fits || spec->fits & (mode | (options->inject ? MODE_INJECT : 0));
}

/* In a script, options with no command are a mistake and not a wish for the list of processes. */
static bool wants_list(const struct parser *parser)
{
    const struct options *options = parser->options;
    bool wanted = !parser->chooser && !options->command[0] &&
                  (!parser->given.count || (isatty(STDOUT_FILENO) && !options->headless));
    for (size_t i = 0; i < parser->given.count; i++)
        wanted &= fits(parser->given.items[i], options, MODE_RUNNING);
    return wanted;
}

/* Of options that need one another, or exclude one another, in a mode that both fit. */
static bool check_companions(const struct parser *parser)
{
    const struct options *options = parser->options;
    for (size_t i = 0; options->dump && i < parser->given.count; i++) {
        const struct option_spec *spec = parser->given.items[i];
        if (spec->fits && !(spec->fits & MODE_DUMP))
            return error_set(parser->error, "%s does not go with --dump; leave it out", spec->name);
    }
    if (options->dump && options->mode == MODE_RUNNING && options->pid == 0)
        return error_set(parser->error, "--dump needs -p PID or --attach SOCKET");
    if (options->locals && !options->dump)
        return error_set(parser->error, "--locals needs --dump");
    const char *lone = options->service               ? "--service"
                       : options->push_labels.count   ? "--push-label"
                       : options->push_interval_s > 0 ? "--push-interval"
                                                      : NULL;
    if (lone && !push_is_wanted(options))
        return error_set(parser->error, "%s needs --push-pyroscope or --push-otlp", lone);
    return options->keep_bytes == 0 || options->record_dir ||
           error_set(parser->error, "--keep needs --record-dir");
}

static bool check(const struct parser *parser)
{
    struct options *options = parser->options;
    struct error *error = parser->error;
    if (wants_list(parser) || (options->dump && !parser->chooser && !options->command[0]))
        options->mode = MODE_RUNNING;
    const char *first = options->command[0];
    const char *mode = parser->chooser ? parser->chooser->name : "a command";
    for (size_t i = 0; i < parser->given.count; i++) {
        const struct option_spec *spec = parser->given.items[i];
        if (!fits(spec, options, options->mode))
            return error_set(error, "%s does not go with %s; leave it out", spec->name, mode);
    }
    if (!check_companions(parser) || !check_sort(options->sort, error))
        return false;
    if (options->mode == MODE_DIFF && options->diff_files.count != 2)
        return error_set(error, "--diff needs two files, as in --diff before.pytop after.pytop");
    if (options->mode != MODE_LAUNCH)
        return !first || error_set(error, "%s runs no command; leave out '%s'", mode, first);
    if (!first)
        return error_set(error, "no command to run; try `pytop python app.py`, or pytop --help");
    if ((strcmp(first, "-m") == 0 || strcmp(first, "-c") == 0) && !options->command[1])
        return error_set(error, "%s needs a value, as it does for python", first);
    return true;
}

bool options_parse(struct options *options, char *const *arguments, struct error *error)
{
    *options = (struct options){.mode = MODE_LAUNCH,
                                .fail_above = -1,
                                .threshold = THRESHOLD_DEFAULT_PERCENT,
                                .delay_s = DELAY_DEFAULT_S};
    struct parser parser = {.options = options, .next = arguments, .error = error};
    bool valid = take_words(&parser) && (only_prints(options->mode) || check(&parser));
    free(parser.given.items);
    return valid;
}

void options_free(struct options *options)
{
    free(options->attach.items);
    free(options->diff_files.items);
    free(options->outputs.items);
    free(options->push_labels.items);
    free(options->only.items);
    free(options->exclude.items);
}
