#include "capture/program.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/environment.h"

int program_prepare(struct program *program, char *const *words, struct agent_settings settings,
                    struct error *error)
{
    *program = (struct program){.settings = settings};
    sigprocmask(SIG_BLOCK, NULL, &program->mask);
    /* While SIGCHLD is ignored there is no status to wait for. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &program->on_child);
    int code = command_resolve(&program->command, words, error);
    if (code)
        return code;
    if (!(program->agent = preload_find_agent(error)))
        return EXIT_PYTOP_FAILED;
    program->verdict =
        preload_check(program->agent, program->command.executable, &program->verdict_reason);
    for (char **word = program->command.words; *word; word++)
        buffer_append(&program->words, (struct span){(const uint8_t *)*word, strlen(*word) + 1});
    return 0;
}

void program_free(struct program *program)
{
    command_free(&program->command);
    buffer_free(&program->words);
    free(program->agent);
}

static void set_environment(const struct program *program, const char *socket)
{
    /* These came from an outer pytop's options, not from the user. */
    if (getenv(ENV_LAUNCHED)) {
        unsetenv(ENV_RATE);
        unsetenv(ENV_CPU_ONLY);
        unsetenv(ENV_NO_SIGNALS);
        unsetenv(ENV_NO_GPU);
    }
    char *list = preload_list(program->agent, getenv("LD_PRELOAD"));
    char *rate = alloc_format("%d", program->settings.rate_hz);
    setenv("LD_PRELOAD", list, true);
    setenv(ENV_SOCKET, socket, true);
    setenv(ENV_LAUNCHED, "1", true);
    if (program->settings.rate_hz)
        setenv(ENV_RATE, rate, true);
    if (program->settings.cpu_only)
        setenv(ENV_CPU_ONLY, "1", true);
    if (program->settings.no_signals)
        setenv(ENV_NO_SIGNALS, "1", true);
    if (program->settings.no_gpu)
        setenv(ENV_NO_GPU, "1", true);
    free(rate);
    free(list);
}

static void adopt_terminal(int terminal)
{
    /* As a shell starts a job. SIGTTOU is still blocked. */
    setpgid(0, 0);
    tcsetpgrp(terminal, getpid());
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (isatty(fd))
            dup2(terminal, fd);
}

static _Noreturn void become(const struct program *program, const char *socket, int terminal,
                             int report)
{
    if (terminal >= 0)
        adopt_terminal(terminal);
    if (program->verdict != PRELOAD_BREAKS)
        set_environment(program, socket);
    sigaction(SIGCHLD, &program->on_child, NULL);
    sigprocmask(SIG_SETMASK, &program->mask, NULL);
    const struct command *command = &program->command;
    /* execvp hands a script with no #! line to the shell. */
    (strchr(command->executable, '/') ? execvp : execv)(command->executable, command->words);
    int cause = errno;
    _exit(write(report, &cause, sizeof cause) < 0 ? EXIT_PYTOP_FAILED : EXIT_CANNOT_RUN);
}

int program_start(const struct program *program, const char *socket, int terminal, pid_t *pid,
                  struct error *error)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0 || (*pid = fork()) < 0) {
        error_set(error, "cannot start a process: %m; check `ulimit -u` and `ulimit -n`");
        return EXIT_PYTOP_FAILED;
    }
    if (*pid == 0)
        become(program, socket, terminal, report[1]);
    close(report[1]);
    int cause = 0;
    bool failed = TEMP_FAILURE_RETRY(read(report[0], &cause, sizeof cause)) > 0;
    close(report[0]);
    if (!failed)
        return 0;
    waitpid(*pid, NULL, 0);
    return command_explain(&program->command, cause, error);
}
