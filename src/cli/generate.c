#include "cli/generate.h"

#include <string.h>

#include "cli/manual.h"
#include "cli/option_table.h"
#include "os/process.h"
#include "profile/query/columns.h"
#include "report/format.h"

static void print_bash(FILE *out);
static void print_zsh(FILE *out);

static const struct {
    const char *name;
    void (*print)(FILE *out);
} kinds[] = {{"man", manual_print}, {"bash", print_bash}, {"zsh", print_zsh}};

static void list_kinds(FILE *out)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        (void)fprintf(out, "%s ", kinds[i].name);
}

static void list_formats(FILE *out)
{
    for (size_t i = 0; i < format_count(); i++)
        (void)fprintf(out, "%s ", format_at(i)->name);
}

static void list_columns(FILE *out)
{
    for (enum column_id id = 0; id < COLUMN_COUNT; id++)
        if (column_get(id)->name)
            (void)fprintf(out, "%s ", column_get(id)->name);
}

/* How to complete a value, by what --help calls it: each shell's action, or a list of words. */
static const struct completer {
    const char *value;
    const char *bash, *zsh;
    void (*list)(FILE *out);
} completers[] = {
    {.value = "FILE", .bash = "_pytop_offer -f", .zsh = "_files"},
    {.value = "PATH", .bash = "_pytop_offer -f", .zsh = "_files"},
    {.value = "DIR", .bash = "_pytop_offer -d", .zsh = "_files -/"},
    {.value = "SOCKET", .bash = "_pytop_offer -f", .zsh = "_files"},
    {.value = "PID", .bash = "_pytop_offer -W \"$(" OS_SHELL_LIST_PIDS ")\"", .zsh = "_pids"},
    {.value = "KIND", .list = list_kinds},
    {.value = "NAME", .list = list_formats},
    {.value = "COLUMN", .list = list_columns},
};

/* The files of --diff are not its values: options may stand between them. */
static bool takes_value(const struct option_spec *spec)
{
    return spec->value && spec->type != OPTION_MODE;
}

static struct completer completer_of(const struct option_spec *spec)
{
    for (size_t i = 0; i < COUNT_OF(completers); i++)
        if (strcmp(completers[i].value, spec->value) == 0)
            return completers[i];
    return (struct completer){.bash = ":", .zsh = " "};
}

static void print_completer(FILE *out, const struct completer *completer, const char *action,
                            const char *before_list, const char *after_list)
{
    (void)fputs(action ? action : before_list, out);
    if (!action) {
        completer->list(out);
        (void)fputs(after_list, out);
    }
}

static void print_names(FILE *out, const struct option_spec *spec, char separator)
{
    if (spec->letter)
        (void)fprintf(out, "-%c%c", spec->letter, separator);
    (void)fputs(spec->name, out);
}

static const char bash_start[] =
    "# bash completion for pytop\n"
    "\n"
    "_pytop_offer() {\n"
    "    [[ $1 == -W ]] || compopt -o filenames 2>/dev/null\n"
    "    mapfile -t -O \"${#COMPREPLY[@]}\" COMPREPLY < <(compgen \"$@\" -- \"$cur\")\n"
    "}\n"
    "\n"
    "_pytop() {\n"
    "    local cur=$2 option= files= ended= i word\n"
    "    for ((i = 1; i < COMP_CWORD; i++)); do\n"
    "        word=${COMP_WORDS[i]}\n"
    "        if [[ $option ]]; then\n"
    "            [[ $word == = ]] || option=\n"
    "            continue\n"
    "        fi\n"
    "        case $ended$word in\n"
    "        --) ended=1 ;;\n"
    "        --diff) files=1 ;;\n"
    "        -[mc]*) compopt -o default; return ;;\n";

static const char bash_command[] =
    "        -*) ;;\n"
    "        *)\n"
    "            [[ $files ]] && continue\n"
    "            if [[ $word != *.py ]] && declare -F _command_offset >/dev/null; then\n"
    "                _command_offset \"$i\"\n"
    "            else\n"
    "                compopt -o default\n"
    "            fi\n"
    "            return\n"
    "            ;;\n"
    "        esac\n"
    "    done\n"
    "    case $option in\n";

static const char bash_end[] = "'\n"
                               "        elif [[ $files ]]; then\n"
                               "            _pytop_offer -f\n"
                               "        else\n"
                               "            _pytop_offer -d\n"
                               "            _pytop_offer -f -X '!*.py'\n"
                               "            [[ -z $cur ]] || _pytop_offer -c\n"
                               "        fi\n"
                               "        ;;\n"
                               "    esac\n"
                               "}\n"
                               "\n"
                               "complete -F _pytop pytop\n";

static void print_bash(FILE *out)
{
    const struct option_spec *spec, *end = option_table + option_count;
    (void)fputs(bash_start, out);
    for (spec = option_table; spec < end; spec++) {
        if (!takes_value(spec))
            continue;
        (void)fputs("        ", out);
        print_names(out, spec, '|');
        (void)fprintf(out, ") option=%s ;;\n", spec->name);
    }
    (void)fputs(bash_command, out);
    for (spec = option_table; spec < end; spec++) {
        if (!takes_value(spec))
            continue;
        struct completer completer = completer_of(spec);
        (void)fprintf(out, "    %s) ", spec->name);
        print_completer(out, &completer, completer.bash, "_pytop_offer -W '", "'");
        (void)fputs(" ;;\n", out);
    }
    (void)fputs("    *)\n"
                "        if [[ $ended$cur == -* ]]; then\n"
                "            _pytop_offer -W '-m -c",
                out);
    for (spec = option_table; spec < end; spec++) {
        (void)fputc(' ', out);
        print_names(out, spec, ' ');
    }
    (void)fputs(bash_end, out);
}

/* One specification for _arguments, which says whether a value may be joined to the name. */
static void print_zsh_option(FILE *out, const struct option_spec *spec, const char *name,
                             const char *joining)
{
    (void)fprintf(out, "    '%s%s%s[", spec->type == OPTION_LIST ? "*" : "", name,
                  takes_value(spec) ? joining : "");
    for (const char *next = spec->help; *next; next++) {
        if (*next == '\'')
            (void)fputs("'\\''", out);
        else
            (void)fprintf(out, "%s%c", strchr("[]:\\", *next) ? "\\" : "", *next);
    }
    (void)fputc(']', out);
    if (takes_value(spec)) {
        struct completer completer = completer_of(spec);
        (void)fprintf(out, ":%s:", spec->value);
        print_completer(out, &completer, completer.zsh, "(", ")");
    }
    (void)fputs("' \\\n", out);
}

static void print_zsh(FILE *out)
{
    (void)fputs("#compdef pytop\n"
                "\n"
                "local context state state_descr line\n"
                "local -A opt_args\n"
                "\n"
                "_arguments -s -S \\\n",
                out);
    for (const struct option_spec *spec = option_table; spec < option_table + option_count;
         spec++) {
        if (spec->letter)
            print_zsh_option(out, spec, (char[]){'-', spec->letter, '\0'}, "+");
        print_zsh_option(out, spec, spec->name, "=");
    }
    (void)fputs("    '(-)-m+[run a module]:MODULE: ' \\\n"
                "    '(-)-c+[run this code]:CODE: ' \\\n"
                "    '(-)*:: :->command' && return\n"
                "\n"
                "[[ $state == command ]] || return\n"
                "if (($+opt_args[--diff] || $+opt_args[-m] || $+opt_args[-c])); then\n"
                "    _files\n"
                "elif ((CURRENT == 1)); then\n"
                "    _alternative 'scripts:script:_files -g \"*.py(-.)\"' \\\n"
                "        'commands:command:_command_names -e'\n"
                "else\n"
                "    _normal\n"
                "fi\n",
                out);
}

bool generate_print(FILE *out, const char *kind, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcmp(kinds[i].name, kind) == 0) {
            kinds[i].print(out);
            return true;
        }
    }
    return error_set(error, "bad value '%s' for --generate; give man, bash or zsh", kind);
}
