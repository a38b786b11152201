#include "profile/model/scope.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#include "profile/model/file_text.h"
#include "profile/model/standard_library.h"

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool contains(struct span text, const char *part)
{
    return text.size && memmem(text.data, text.size, part, strlen(part));
}

bool scope_next_word(struct span *command, struct span *word)
{
    if (!command->size)
        return false;
    const uint8_t *end = memchr(command->data, 0, command->size);
    *word = (struct span){command->data, end ? (size_t)(end - command->data) : command->size};
    size_t taken = word->size + (end != NULL);
    *command = (struct span){command->data + taken, command->size - taken};
    return true;
}

static void take_option(struct program *program, char letter, struct span value)
{
    if (letter == 'm') {
        program->module = alloc_text(value);
    } else if (contains(value, "from multiprocessing.spawn import spawn_main;") ||
               contains(value, "from multiprocessing.forkserver import main;") ||
               contains(value, "resource_tracker import main;")) {
        program->bootstrap = true;
    } else {
        program->text = alloc_text(value);
    }
}

static void take_script(struct program *program, struct span path)
{
    const uint8_t *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;
    size_t start = slash ? (size_t)(slash + 1 - path.data) : 0;
    if (path.size && path.data[0] != '-')
        program->path = alloc_text(path);
    if (path.size > start + strlen(".pyc") && span_ends_with(path, ".pyc"))
        program->script =
            alloc_text((struct span){path.data + start, path.size - start - strlen(".pyc")});
}

/* Follows the interpreter's options up to the script, -c or -m. Letters may be joined: -Bc. */
static void read_options(struct program *program, struct span *rest)
{
    struct span word = {0};
    while (scope_next_word(rest, &word) && word.size > 1 && word.data[0] == '-') {
        if (span_equal(word, span_of("--")))
            return;
        if (word.data[1] == '-') {
            if (span_equal(word, span_of("--check-hash-based-pycs")))
                scope_next_word(rest, &word);
            continue;
        }
        size_t at = 1;
        while (at < word.size && !strchr("cmWX", word.data[at]))
            at++;
        if (at == word.size)
            continue;
        char letter = (char)word.data[at];
        struct span value = {word.data + at + 1, word.size - at - 1};
        if (!value.size && !scope_next_word(rest, &value))
            return;
        if (letter == 'c' || letter == 'm') {
            take_option(program, letter, value);
            return;
        }
    }
    take_script(program, word);
}

void scope_add_package(struct program *program, struct span package)
{
    for (size_t i = 0; i < PROGRAM_MAX_PACKAGES; i++) {
        if (!program->packages[i])
            program->packages[i] = alloc_text(package);
        if (span_equal(span_of(program->packages[i]), package))
            return;
    }
}

static void inherit_packages(struct program *program, const struct program *from)
{
    for (size_t i = 0; i < PROGRAM_MAX_PACKAGES && from->packages[i]; i++)
        scope_add_package(program, span_of(from->packages[i]));
}

void scope_read_program(struct program *program, const struct record_process *process,
                        const struct program *parent)
{
    /* One that comes back on a new connection may have lost its command to a title. */
    struct program former = *program;
    *program = (struct program){0};
    inherit_packages(program, &former);
    scope_free_program(&former);
    struct span rest = process->command, first = {0};
    scope_next_word(&rest, &first);
    program->interpreters[0] = alloc_text(first);
    program->interpreters[1] = alloc_text(process->executable);
    read_options(program, &rest);
    program->arguments_at = process->command.size - rest.size;
    /* Workers run the packages of their parent, whatever they call themselves. */
    if (parent)
        inherit_packages(program, parent);
}

void scope_free_program(struct program *program)
{
    for (size_t i = 0; i < PROGRAM_MAX_PACKAGES; i++)
        free(program->packages[i]);
    free(program->module);
    free(program->path);
    free(program->text);
    free(program->script);
    free(program->interpreters[0]);
    free(program->interpreters[1]);
    *program = (struct program){0};
}

char *scope_absolute_path(const char *directory, struct span path)
{
    bool absolute = path.size && path.data[0] == '/';
    if (!path.size || (!absolute && *directory != '/'))
        return NULL;
    char *whole = alloc_format("%s/%.*s", absolute ? "" : directory, (int)path.size, path.data);
    size_t kept = 0;
    for (const char *part = whole; *(part += strspn(part, "/"));) {
        size_t size = strcspn(part, "/");
        if (size == 2 && starts_with(part, "..")) {
            const char *slash = memrchr(whole, '/', kept);
            kept = slash ? (size_t)(slash - whole) : 0;
        } else if (size > 1 || *part != '.') {
            memmove(whole + kept, part - 1, size + 1);
            kept += size + 1;
        }
        part += size;
    }
    whole[kept ? kept : 1] = 0;
    return whole;
}

/* What follows "python3.13t/" or "python313t.zip/" at the start of `name`; else NULL. */
static const char *after_version(const char *name, bool in_lib)
{
    if (!starts_with(name, "python") || !isdigit((unsigned char)name[strlen("python")]))
        return NULL;
    const char *digits = name + strlen("python");
    const char *rest = digits + strspn(digits, "0123456789");
    bool dotted = rest[0] == '.' && isdigit((unsigned char)rest[1]);
    if (dotted)
        rest += 1 + strspn(rest + 1, "0123456789");
    rest += strspn(rest, "td");
    if (dotted)
        return in_lib && *rest == '/' ? rest + 1 : NULL;
    return starts_with(rest, ".zip/") ? rest + strlen(".zip/") : NULL;
}

/* The path below the innermost library folder; NULL for a file in none. */
static const char *library_path(const char *file)
{
    const char *below = NULL, *previous = "";
    for (const char *slash = strchr(file, '/'); slash; slash = strchr(slash + 1, '/')) {
        const char *name = slash + 1;
        bool in_lib = starts_with(previous, "lib/") || starts_with(previous, "lib64/") ||
                      starts_with(previous, "lib32/");
        const char *rest = after_version(name, in_lib);
        if (starts_with(name, "site-packages/") || starts_with(name, "dist-packages/"))
            rest = strchr(name, '/') + 1;
        if (rest)
            below = rest;
        previous = name;
    }
    return below;
}

static bool in_package(const char *path, const char *package)
{
    if (!package || !starts_with(path, package))
        return false;
    const char *rest = path + strlen(package);
    return *rest == '/' || strcmp(rest, ".py") == 0;
}

static bool in_application(const char *path, const struct program *program)
{
    for (size_t i = 0; i < PROGRAM_MAX_PACKAGES; i++)
        if (in_package(path, program->packages[i]))
            return true;
    return false;
}

bool scope_is_installed(const char *file)
{
    return file[0] == '/' && library_path(file);
}

struct span scope_package_of(const char *file)
{
    if (file[0] != '/')
        return span_of(file);
    const char *below = library_path(file);
    return below ? (struct span){(const uint8_t *)below, strcspn(below, "/.")}
                 : (struct span){(const uint8_t *)file, (size_t)(strrchr(file, '/') + 1 - file)};
}

static bool beside(const char *interpreter, const char *folder)
{
    return interpreter && starts_with(interpreter, folder) &&
           !strchr(interpreter + strlen(folder), '/');
}

static bool ends_with(const char *text, const char *end)
{
    return span_ends_with(span_of(text), end);
}

/* A bin/ of a virtual environment or of conda, however its interpreter was named. */
static bool in_environment(const char *folder)
{
    static const char *const signs[] = {"pyvenv.cfg", "conda-meta"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(signs) && !found; i++) {
        char *path = alloc_format("%s../%s", folder, signs[i]);
        found = access(path, F_OK) == 0;
        free(path);
    }
    return found;
}

bool scope_is_installed_script(const struct program *program, const char *file)
{
    static const char *const system_folders[] = {
        "/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/local/bin/", "/usr/local/sbin/"};
    const char *slash = strrchr(file, '/');
    if (!slash)
        return false;
    char *folder = alloc_text((struct span){(const uint8_t *)file, (size_t)(slash + 1 - file)});
    bool installed = false;
    for (size_t i = 0; i < COUNT_OF(system_folders); i++)
        installed |= strcmp(folder, system_folders[i]) == 0;
    /* Installers write entry points without an extension, so bin/run.py is the user's even when
     * the project's root is its virtual environment. */
    if (!installed && ends_with(folder, "/bin/") && !ends_with(file, ".py"))
        installed = ends_with(folder, "/.local/bin/") || beside(program->interpreters[0], folder) ||
                    beside(program->interpreters[1], folder) || in_environment(folder);
    free(folder);
    return installed;
}

/* Libraries generate code that is called "<string>" too, so look for the function in the text. */
static bool in_command_text(const char *text, const char *function, uint32_t first_line)
{
    const char *dot = strrchr(function, '.');
    const char *name = dot ? dot + 1 : function;
    if (strcmp(name, "<module>") == 0)
        return true;
    if (starts_with(function, "__create_fn__."))
        return false;
    struct span rest = span_of(text), line = {0};
    for (uint32_t number = 0; number < first_line; number++)
        if (!file_text_next_line(&rest, &line))
            return false;
    if (strcmp(name, "<lambda>") == 0)
        return contains(line, "lambda");
    if (name[0] == '<')
        return contains(line, "for") || contains(rest, "for");
    /* A decorated function starts at its first decorator. */
    bool decorated = contains(line, "@");
    do {
        if (span_equal(file_text_defined_name(line), span_of(name)))
            return true;
    } while (decorated && !file_text_defined_name(line).size && file_text_next_line(&rest, &line));
    return false;
}

bool scope_names_python_file(const char *file)
{
    return ends_with(file, ".py") || (file[0] == '<' && ends_with(file, ".py>") &&
                                      !strpbrk(file + 1, "<") && !starts_with(file, "<frozen "));
}

static bool is_digest_file(const char *name, const char *prefix, const char *digits, size_t size)
{
    return starts_with(name, prefix) && strspn(name + strlen(prefix), digits) == size &&
           strcmp(name + strlen(prefix) + size, ".py") == 0;
}

/* Files that torch's inductor and FX, Jinja, Mako and TensorFlow compile code and templates to. */
static bool is_written_by_library(const char *file)
{
    const char *slash = strrchr(file, '/'), *name = slash ? slash + 1 : file;
    static const char base32[] = "abcdefghijklmnopqrstuvwxyz234567";
    return is_digest_file(name, "c", base32, 51) ||
           is_digest_file(name, "fx_generated__", base32, 51) ||
           is_digest_file(name, "tmpl_", "0123456789abcdef", 40) || ends_with(name, ".html.py") ||
           ends_with(name, ".mako.py") || starts_with(name, "__autograph_generated_file");
}

/* A path that leads to no file here, as a .pyc or a bundle has it: "app.py" or "json/encoder.py".
 */
static bool is_program_elsewhere(const struct program *program, const char *bracketed)
{
    char *path = alloc_format("/%.*s", (int)strlen(bracketed) - 2, bracketed + 1);
    const char *below = library_path(path), *name = path + 1;
    struct span top = {(const uint8_t *)name, strcspn(name, "/.")};
    bool bundler = starts_with(name, "pyimod0") || starts_with(name, "pyiboot0") ||
                   starts_with(name, "pyi_rth_") || starts_with(name, "_pyi_rth_") ||
                   starts_with(name, "PyInstaller/");
    bool yours = below ? in_application(below, program)
                       : !bundler && !is_written_by_library(path) &&
                             (!standard_library_has(top) || in_application(name, program) ||
                              in_package(name, program->script));
    free(path);
    return yours;
}

static bool is_program(const struct program *program, const char *file, const char *function,
                       uint32_t first_line)
{
    if (strcmp(file, "<string>") == 0)
        return program->text && in_command_text(program->text, function, first_line);
    if (file[0] == '<' && scope_names_python_file(file))
        return is_program_elsewhere(program, file);
    if (file[0] == '<')
        return starts_with(file, "<stdin") || starts_with(file, "<python-input-") ||
               starts_with(file, "<ipython-input-");
    const char *below = library_path(file);
    return below ? in_application(below, program)
                 : !scope_is_installed_script(program, file) && !is_written_by_library(file);
}

enum frame_origin scope_origin(const struct program *program, const char *file,
                               const char *function, uint32_t first_line)
{
    return is_program(program, file, function, first_line) ? ORIGIN_PROGRAM : ORIGIN_LIBRARY;
}

static bool matches_any(const char *parts, const char *file)
{
    while (parts && *parts) {
        size_t size = strcspn(parts, ",");
        if (size && memmem(file, strlen(file), parts, size))
            return true;
        parts += size + (parts[size] == ',');
    }
    return false;
}

bool scope_next_mark(const char **marks, struct span *package, bool *yours)
{
    const char *mark = *marks;
    if (!mark || mark[0] != '\n' || !mark[1])
        return false;
    *yours = mark[1] == '+';
    *package = (struct span){(const uint8_t *)mark + 2, strcspn(mark + 2, "\n")};
    *marks = mark + 2 + package->size;
    return true;
}

/* A folder takes in those below it, but not an environment that is installed there. */
static bool find_mark(const char *marks, const char *file, bool *yours)
{
    bool found = false, sign;
    for (struct span package; scope_next_mark(&marks, &package, &sign);) {
        struct span own = scope_package_of(file);
        if (package.size && package.data[0] == '/' && own.size > package.size)
            own.size = package.size;
        if (span_equal(own, package)) {
            found = true;
            *yours = sign;
        }
    }
    return found;
}

bool scope_selects(const struct profile_options *options, const char *file,
                   enum frame_origin origin)
{
    bool marked_yours;
    if (find_mark(options->marks, file, &marked_yours))
        return marked_yours;
    if (matches_any(options->exclude, file))
        return false;
    if (options->only)
        return matches_any(options->only, file);
    /* --profile-all alone starts in SCOPE_ALL, so that there is still a scope to switch to. */
    return origin == ORIGIN_PROGRAM || (options->all && options->exclude);
}
