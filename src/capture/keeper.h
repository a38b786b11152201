/* The process that owns the program's pty, so that a viewer or a collector may stop or die.
 *
 * It stands where a shell would: it leads the pty's session and is the program's parent. It always
 * drains the pty, and keeps only the newest output for a collector that does not read. */
#pragma once

#include <sys/ioctl.h>
#include <termios.h>

#include "capture/program.h"

struct keeper_setup {
    const struct program *program;
    const char *socket;
    /* Both carry control records in, and RECORD_RUN out. The launcher hears of a failure to start
     * in a RECORD_NOTICE whose `process` is the exit code. */
    int launcher_fd, collector_fd;
};

/* For a new session's leader with every signal blocked. It exits once the program has ended and
 * nothing has the pty open. */
_Noreturn void keeper_run(const struct keeper_setup *setup);
