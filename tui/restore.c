#include "tui/restore.h"

#include "base/span.h"

#include <signal.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

/* A signal handler has no other way to reach its data. */
static struct {
    /* 0 when disarmed. A forked child must leave the terminal alone. */
    volatile pid_t owner;
    int fd;
    struct termios modes;
    char sequences[256];
    size_t size;
    /* So that it works after a stack overflow too. */
    char stack[1 << 16];
} saved;

static void restore(void)
{
    if (saved.owner != getpid())
        return;
    saved.owner = 0;
    if (write(saved.fd, saved.sequences, saved.size) >= 0)
        tcsetattr(saved.fd, TCSANOW, &saved.modes);
}

static void restore_and_die(int number)
{
    restore();
    signal(number, SIG_DFL);
    raise(number);
}

static bool ends_process(int number)
{
    static const int harmless[] = {SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (number == harmless[i])
            return false;
    return true;
}

static void replace_handlers(void (*old)(int), void (*new)(int))
{
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action;
        if (ends_process(number) && sigaction(number, NULL, &action) == 0 &&
            action.sa_handler == old)
            sigaction(number, &(struct sigaction){.sa_handler = new, .sa_flags = SA_ONSTACK}, NULL);
    }
}

void restore_arm(int fd)
{
    if (tcgetattr(fd, &saved.modes) != 0)
        return;
    saved.fd = fd;
    saved.size = 0;
    saved.owner = getpid();
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && (current.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = saved.stack, .ss_size = sizeof saved.stack}, NULL);
    replace_handlers(SIG_DFL, restore_and_die);
    atexit(restore);
}

void restore_add(const char *sequence)
{
    /* What follows "$<" is terminfo's padding, not part of the sequence. */
    const char *padding = strstr(sequence, "$<");
    size_t size = padding ? (size_t)(padding - sequence) : strlen(sequence);
    if (size > sizeof saved.sequences - saved.size)
        return;
    memcpy(saved.sequences + saved.size, sequence, size);
    saved.size += size;
}

void restore_disarm(void)
{
    saved.owner = 0;
    replace_handlers(restore_and_die, SIG_DFL);
}
