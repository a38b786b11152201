#include "sampler/program/serve.h"

#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/environment.h"
#include "base/span.h"
#include "sampler/shared/dial.h"
#include "sampler/shared/real.h"

/* Where pytop is from the agent: in a build tree, and installed. */
static const char *const places[] = {"pytop", "../../bin/pytop"};

static bool find_pytop(char path[PATH_MAX])
{
    Dl_info agent_file;
    char directory[PATH_MAX];
    if (!dladdr((void *)find_pytop, &agent_file) || !realpath(agent_file.dli_fname, directory))
        return false;
    *strrchr(directory, '/') = '\0';
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (snprintf(path, PATH_MAX, "%s/%s", directory, places[i]) < PATH_MAX &&
            access(path, X_OK) == 0)
            return true;
    return false;
}

void serve_ensure_collector(const struct settings *settings)
{
    const char *socket = settings->socket;
    int listening = dial_collector(settings);
    if (listening >= 0) {
        close(listening);
        return;
    }
    char path[PATH_MAX];
    if (!find_pytop(path)) {
        dprintf(STDERR_FILENO,
                "pytop: nothing listens on %s, and the pytop command is not beside the agent; "
                "start `pytop " SERVE_OPTION " %s` first\n",
                socket, socket);
        return;
    }
    pid_t child;
    char *const words[] = {path, SERVE_OPTION, (char *)socket, NULL};
    if (posix_spawn(&child, path, NULL, NULL, words, environ) == 0)
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR) {
        }
}
