#include "profile/feed/application.h"

#include <stdlib.h>

#include "profile/feed/runners.h"
#include "profile/model/file_text.h"

#define DJANGO_SETTINGS "DJANGO_SETTINGS_MODULE"
/* As in "coverage run -m gunicorn". */
#define MAX_WRAPPERS 4

struct search {
    struct member *member;
    const struct source_reader *reader;
};

static struct span after(struct span text, size_t size)
{
    return (struct span){text.data + size, text.size - size};
}

/* What follows the first `part`; its data is NULL without one. */
static struct span beyond(struct span text, const char *part)
{
    const uint8_t *at = text.size ? memmem(text.data, text.size, part, strlen(part)) : NULL;
    return at ? after(text, (size_t)(at - text.data) + strlen(part)) : (struct span){0};
}

static struct span skip_any(struct span text, const char *bytes)
{
    while (text.size && text.data[0] && strchr(bytes, text.data[0]))
        text = after(text, 1);
    return text;
}

static struct span base_name(struct span path)
{
    const uint8_t *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;
    return slash ? after(path, (size_t)(slash + 1 - path.data)) : path;
}

static bool has_extension(struct span path, const char *extension)
{
    return path.size > strlen(extension) && span_ends_with(path, extension);
}

/* "shop" for "shop.wsgi:app"; empty for a path, an address or a number. */
static struct span top_package(struct span name)
{
    if (!name.data)
        return name;
    struct span top = file_text_identifier(name);
    bool ends = top.size == name.size || strchr(".:]\"' \t\r\n", name.data[top.size]);
    bool is_path = name.size > top.size + 1 && name.data[top.size + 1] == '/';
    return ends && !is_path ? top : (struct span){0};
}

static void add(struct program *program, struct span name)
{
    struct span package = top_package(name);
    if (package.size && !runner_find(package))
        scope_add_package(program, package);
}

void application_read_script(struct program *program, struct span text)
{
    for (struct span rest = text, line; file_text_next_line(&rest, &line);) {
        line = file_text_trim(line);
        if (!line.size || line.data[0] == '#')
            continue;
        struct span settings = beyond(line, DJANGO_SETTINGS);
        if (settings.data) {
            /* The value may be on the next line. */
            settings.size = (size_t)(text.data + text.size - settings.data);
            settings = skip_any(skip_any(settings, "\"'"), "],= \t\r\n");
            if (settings.size && (settings.data[0] == '"' || settings.data[0] == '\''))
                add(program, after(settings, 1));
        }
        /* Installers write "from shop.cli import main", and then "sys.exit(main())". */
        if (!span_equal(file_text_identifier(line), span_of("from")))
            continue;
        char *imported = alloc_text(file_text_identifier(beyond(line, " import ")));
        char *call = alloc_format("exit(%s", imported);
        if (*imported && beyond(rest, call).data)
            add(program, skip_any(after(line, strlen("from")), " "));
        free(call);
        free(imported);
    }
}

/* NULL if it cannot be read. Release with free(). */
static char *peek(const struct search *search, struct span name)
{
    char *path = scope_absolute_path(search->member->process.directory, name);
    char *text =
        path && search->reader->peek ? search->reader->peek(search->reader->context, path) : NULL;
    free(path);
    return text;
}

/* Lines of "name = value", as both an .ini file and Python have them. */
static void read_settings(const struct search *search, const struct runner *runner,
                          struct span file)
{
    char *text = peek(search, file);
    for (struct span rest = span_of(text ? text : ""), line; file_text_next_line(&rest, &line);) {
        line = file_text_trim(line);
        struct span name = file_text_identifier(line);
        struct span value = skip_any(after(line, name.size), " \t");
        if (runner_list_has(runner->settings, name) && value.size && value.data[0] == '=')
            add(&search->member->program, skip_any(value, "= \t\"'"));
    }
    free(text);
}

static void read_variables(const struct search *search, const struct runner *runner)
{
    const struct source_reader *reader = search->reader;
    for (const char *rest = runner->variables; reader->variable && rest && *rest;) {
        size_t size = strcspn(rest, " ");
        char *name = alloc_text((struct span){(const uint8_t *)rest, size}), value[PATH_MAX];
        if (reader->variable(reader->pid, name, value))
            add(&search->member->program, span_of(value));
        free(name);
        rest += size + (rest[size] == ' ');
    }
}

struct argument {
    /* Either may be empty. */
    struct span option, value;
    /* The value is the next word, which is still to be taken. */
    bool apart;
};

/* Parts "--app=shop" and "-Ashop", and looks ahead for "-A shop". */
static struct argument argument_of(struct span word, struct span rest)
{
    if (word.size < 2 || word.data[0] != '-')
        return (struct argument){.value = word};
    if (word.data[1] != '-' && word.size > 2)
        return (struct argument){{word.data, 2}, after(word, 2), false};
    struct span value = beyond(word, "=");
    if (value.data)
        return (struct argument){{word.data, word.size - value.size - 1}, value, false};
    bool apart = scope_next_word(&rest, &value) && value.size && value.data[0] != '-';
    return (struct argument){word, apart ? value : (struct span){0}, apart};
}

/* "shop:app" rather than "host:8000" or "unix:/run/shop.sock". */
static bool names_an_object(struct span word)
{
    return file_text_identifier(beyond(word, ":")).size &&
           !runner_list_has("unix egg python file fd tcp", top_package(word));
}

static void read_arguments(const struct search *search, const struct runner *runner,
                           struct span rest)
{
    struct program *program = &search->member->program;
    struct span file = span_of(runner->default_file ? runner->default_file : "");
    struct span served = {0}, last = {0};
    for (struct span word; scope_next_word(&rest, &word); last = word) {
        struct argument argument = argument_of(word, rest);
        if (runner_list_has(runner->app_options, argument.option))
            add(program, argument.value);
        else if (runner_list_has(runner->file_options, argument.option) ||
                 (runner_list_has(runner->file_options, span_of("--ini")) &&
                  has_extension(argument.value, ".ini")))
            file = argument.value;
        else if (!argument.option.size &&
                 (!served.size || (!names_an_object(served) && names_an_object(word))))
            served = word;
        else if (runner_is_flag(argument.option) || span_equal(word, span_of("--")))
            continue;
        add(program, beyond(argument.value, DJANGO_SETTINGS "="));
        if (argument.apart)
            scope_next_word(&rest, &word);
    }
    /* A flag that is not known has taken it for its value. */
    if (!served.size && names_an_object(last))
        served = last;
    if (runner->serves)
        add(program, served);
    if (runner->settings && file.size && !(runner->serves && served.size))
        read_settings(search, runner, file);
    read_variables(search, runner);
}

/* Moves past "-m package" among a wrapper's arguments. Empty when it runs a script. */
static struct span wrapped_module(struct span *rest)
{
    struct span word;
    while (scope_next_word(rest, &word) && !has_extension(word, ".py"))
        if (runner_list_has("-m --module", word) && scope_next_word(rest, &word))
            return word;
    return (struct span){0};
}

static void read_runner(const struct search *search, const struct runner *runner, struct span rest)
{
    for (int depth = 0; runner && runner->wraps && depth < MAX_WRAPPERS; depth++) {
        struct span module = wrapped_module(&rest);
        add(&search->member->program, module);
        runner = runner_find(top_package(module));
    }
    if (runner)
        read_arguments(search, runner, rest);
}

/* With setproctitle the command is lost, but these two keep the application in their titles:
 * "gunicorn: worker [shop:app]", "[celeryd: celery@host:MainProcess] -active- (-A shop worker)". */
static void read_title(const struct search *search, struct span command)
{
    char *title = profile_command_text(command);
    struct span text = span_of(title);
    if (strncmp(title, "gunicorn: ", strlen("gunicorn: ")) == 0) {
        add(&search->member->program, beyond(text, "["));
    } else if (strncmp(title, "[celery", strlen("[celery")) == 0 && strchr(title, '(')) {
        struct span words = beyond(text, "(");
        for (char *at = title; (at = strpbrk(at, " )"));)
            *at++ = 0;
        read_arguments(search, runner_find(span_of("celery")), words);
    }
    free(title);
}

static void read_script(const struct search *search, struct span name)
{
    struct program *program = &search->member->program;
    char *path = scope_absolute_path(search->member->process.directory, name);
    bool is_entry = path && (scope_is_installed_script(program, path) ||
                             span_equal(base_name(name), span_of("manage.py")));
    char *text = is_entry ? peek(search, name) : NULL;
    if (text)
        application_read_script(program, span_of(text));
    free(text);
    free(path);
}

void application_find(struct member *member, struct span command,
                      const struct source_reader *reader)
{
    struct search search = {member, reader};
    struct program *program = &member->program;
    struct span rest = command, first = {0};
    scope_next_word(&rest, &first);
    /* uWSGI is no script: it holds the interpreter. */
    const struct runner *runner = runner_find(base_name(first));
    if (!runner && program->module) {
        add(program, span_of(program->module));
        runner = runner_find(top_package(span_of(program->module)));
        rest = after(command, program->arguments_at);
    } else if (!runner && program->path) {
        read_script(&search, span_of(program->path));
        runner = runner_find(base_name(span_of(program->path)));
        rest = after(command, program->arguments_at);
    }
    read_runner(&search, runner, rest);
    read_title(&search, command);
}
