/* Passes the signals sent to headless pytop on to its program, each exactly once.
 *
 * The two share a process group, so that pipelines and job control work as without pytop. A signal
 * for the whole group, such as Ctrl-C, has therefore reached the program already. Nothing in a
 * signal says whether it was one, so a third member of the group is asked whether it got it too. */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct relay {
    /* Readable when relay_step has work. */
    int fd;
    int witness_fd;
    pid_t witness;
    bool stop_requested;
};

/* Blocks every signal. Call it before the program starts. */
void relay_open(struct relay *relay);

/* Call it once the program has started: a signal for the group before then did not reach it. */
void relay_start_witness(struct relay *relay);

/* Forwards what is pending and follows the program into a job-control stop.
 * True, with its status, once the program has ended. */
bool relay_step(struct relay *relay, pid_t program, int *wait_status);

/* Signals stay blocked, so that a late one cannot cost the outputs. */
void relay_close(struct relay *relay);
