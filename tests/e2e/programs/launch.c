/* launch WAY PATH: starts a program in one of libc's ways, and ends with its status. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define WAY(name) (strcmp(way, name) == 0)

/* NOLINTBEGIN(cert-env33-c): the shell is what is being tested. */
static int wait_for(const char *way, char *path, char **words)
{
    int status = -1;
    pid_t pid = 0;
    if (WAY("system"))
        return system(path);
    if (WAY("popen"))
        return pclose(popen(path, "w"));
    if (WAY("posix_spawn") && posix_spawn(&pid, path, NULL, NULL, words, environ) == 0)
        waitpid(pid, &status, 0);
    if (WAY("posix_spawnp") && posix_spawnp(&pid, basename(path), NULL, NULL, words, environ) == 0)
        waitpid(pid, &status, 0);
    return status;
}
/* NOLINTEND(cert-env33-c) */

int main(int count, char **arguments)
{
    if (count < 3)
        return 2;
    char *way = arguments[1], *path = arguments[2], **words = arguments + 2;
    if (WAY("execl"))
        execl(path, path, NULL);
    if (WAY("execle"))
        execle(path, path, NULL, environ);
    if (WAY("execlp"))
        execlp(basename(path), path, NULL);
    if (WAY("execv"))
        execv(path, words);
    if (WAY("execve"))
        execve(path, words, environ);
    if (WAY("execvp"))
        execvp(basename(path), words);
    if (WAY("execvpe"))
        execvpe(basename(path), words, environ);
    if (WAY("fexecve"))
        fexecve(open(path, O_RDONLY | O_CLOEXEC), words, environ);
    if (WAY("fexecve_path"))
        fexecve(open(path, O_PATH | O_CLOEXEC), words, environ);
    if (WAY("execveat"))
        execveat(open("/", O_PATH | O_CLOEXEC), path + 1, words, environ, 0);
    if (WAY("clean"))
        execve(path, words, NULL);
    return WEXITSTATUS(wait_for(way, path, words));
}
