#include "capture/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "elf/binary.h"

#define DEFAULT_PATH "/bin:/usr/bin"

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* As execvp does: the first that can run, or else one that cannot, for its error. */
static char *search_path(const char *name)
{
    if (strchr(name, '/'))
        return alloc_text(span_of(name));
    const char *entry = getenv("PATH");
    char *found = NULL;
    for (entry = entry ? entry : DEFAULT_PATH;; entry++) {
        int length = (int)strcspn(entry, ":");
        char *candidate = alloc_format("%.*s%s%s", length, entry, length ? "/" : "", name);
        bool exists = is_file(candidate), runs = exists && access(candidate, X_OK) == 0;
        if (runs || (exists && !found)) {
            free(found);
            found = candidate;
        } else {
            free(candidate);
        }
        entry += length;
        if (runs || !*entry)
            return found;
    }
}

char *command_interpreter(const char *path)
{
    struct binary script;
    if (!binary_inspect(AT_FDCWD, path, &script) || !script.is_script)
        return NULL;
    const char *first = script.interpreter, *second = first + script.argument_at;
    char *found = strcmp(basename(first), "env") == 0 && *second ? search_path(second) : NULL;
    return found ? found : alloc_text(span_of(first));
}

static bool is_script_name(const char *word)
{
    const char *dot = strrchr(word, '.');
    return dot && (strcmp(dot, ".py") == 0 || strcmp(dot, ".pyz") == 0);
}

static bool runs_by_itself(const char *script)
{
    char *interpreter = command_interpreter(script);
    bool runs = interpreter && access(script, X_OK) == 0 && access(interpreter, X_OK) == 0;
    free(interpreter);
    return runs;
}

static void set_words(struct command *command, const char *python, char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    char **next = command->words = alloc_zeroed(count + 2, sizeof *command->words);
    if (python)
        *next++ = alloc_text(span_of(python));
    for (size_t i = 0; i < count; i++)
        *next++ = alloc_text(span_of(words[i]));
}

static int resolve_with_python(struct command *command, char *const *words, struct error *error)
{
    static const char *const names[] = {"python3", "python"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if ((command->executable = search_path(names[i]))) {
            set_words(command, names[i], words);
            return 0;
        }
    }
    error_set(error, "python3 not found on PATH; name the interpreter: pytop /path/to/python %s",
              words[0]);
    return EXIT_NOT_FOUND;
}

int command_resolve(struct command *command, char *const *words, struct error *error)
{
    *command = (struct command){0};
    const char *first = words[0];
    bool script = is_script_name(first) && access(first, F_OK) == 0;
    if (strncmp(first, "-m", 2) == 0 || strncmp(first, "-c", 2) == 0 ||
        (script && !runs_by_itself(first)))
        return resolve_with_python(command, words, error);
    set_words(command, NULL, words);
    command->executable = script ? alloc_text(span_of(first)) : search_path(first);
    if (!command->executable)
        return command_explain(command, ENOENT, error);
    return access(command->executable, X_OK) == 0 ? 0 : command_explain(command, errno, error);
}

int command_explain(const struct command *command, int cause, struct error *error)
{
    const char *name = command->words[0];
    if (cause != ENOENT) {
        error_set(error, "cannot run %s: %s; %s", name, strerror(cause),
                  cause == EACCES ? "make it executable, or put its interpreter before it"
                                  : "check that it runs without pytop");
        return EXIT_CANNOT_RUN;
    }
    if (command->executable && is_file(command->executable))
        error_set(error, "cannot run %s: its interpreter or loader was not found; install it",
                  name);
    else if (is_script_name(name))
        error_set(error, "script not found: %s; check the name and the current directory", name);
    else
        error_set(error, "command not found: %s; check the name and PATH", name);
    return EXIT_NOT_FOUND;
}

void command_free(struct command *command)
{
    for (char **word = command->words; word && *word; word++)
        free(*word);
    free(command->words);
    free(command->executable);
    *command = (struct command){0};
}
