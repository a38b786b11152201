#include "tui/editor.h"

#include "tui/terminal.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *editor_command(void)
{
    static const char *const variables[] = {"EDITOR", "VISUAL"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *command = getenv(variables[i]);
        if (command && *command)
            return command;
    }
    return "vi";
}

/* How the editor takes a file, "$1", and a line, "$2". */
static const char *editor_arguments(const char *command)
{
    static const struct {
        const char *name, *arguments;
    } unusual[] = {
        {"code", "--goto \"$1:$2\""}, {"codium", "--goto \"$1:$2\""},      {"subl", "\"$1:$2\""},
        {"zed", "\"$1:$2\""},         {"pycharm", "--line \"$2\" \"$1\""},
    };
    size_t size = strcspn(command, " ");
    const char *slash = memrchr(command, '/', size), *name = slash ? slash + 1 : command;
    struct span program = {(const uint8_t *)name, size - (size_t)(name - command)};
    for (size_t i = 0; i < COUNT_OF(unusual); i++)
        if (span_equal(program, span_of(unusual[i].name)))
            return unusual[i].arguments;
    return "+\"$2\" \"$1\"";
}

void editor_open(struct screen *screen, struct place place)
{
    if (!place.file || place.kind != FRAME_PYTHON || place.file[0] != '/') {
        screen_say(screen, STYLE_WARNING, "Select a line of a Python file to edit it");
        return;
    }
    if (access(place.file, F_OK) != 0) {
        screen_say(screen, STYLE_WARNING, "Cannot edit %s: %s", place.file, strerror(errno));
        return;
    }
    /* The command may have arguments, so a shell splits it. The file's name is never parsed. */
    const char *command = editor_command();
    char *script = alloc_format("%s %s", command, editor_arguments(command));
    char *line = alloc_format("%u", place.line ? place.line : 1);
    char *arguments[] = {"/bin/sh", "-c", script, "sh", (char *)place.file, line, NULL};
    int status = terminal_run(screen->terminal, arguments);
    if (status == -1)
        screen_say(screen, STYLE_WARNING, "Cannot start the editor: %s", strerror(errno));
    else if (WIFEXITED(status) && WEXITSTATUS(status) >= 126)
        screen_say(screen, STYLE_WARNING, "Cannot run %s; set EDITOR to your editor", command);
    free(line);
    free(script);
}
