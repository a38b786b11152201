/* pytop's own processes: their signals, descriptors and names. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

/* Puts /dev/null, closed on exec, in place of a closed stdin, stdout or stderr. Otherwise a socket
 * would get that number, and messages with it. */
void process_reserve_standard_streams(void);

/* Blocks `signals` and returns a descriptor that reads them. */
int process_take_signals(const sigset_t *signals);

/* The next signal that is pending there, or 0. It passes over those that the kernel raises for this
 * process's own children and failed writes. */
int process_next_signal(int fd);

/* Closes every descriptor but those in `keep`; standard streams become /dev/null. */
void process_keep_only(const int *keep, size_t count);

/* Lets go of what pytop inherited, other than `keep`, so that its other end sees the program close
 * it. */
void process_release_inherited(int keep);

/* The same for a viewer, which keeps stdout, stderr and any terminal. */
void process_release_pipes(void);

/* False for a zombie too. */
bool process_runs(pid_t pid);

/* In clock ticks since boot; -1 when unknown. */
long long process_start_ticks(pid_t pid);

/* Whether another process, started since then, has `variable` ("NAME=value") in its environment. */
bool process_any_inherited(const char *variable, long long since_ticks);

/* Forks. Returns 0 in a child that has a session of its own, every signal blocked and `title` for
 * its command line; else the child's pid, or -1. */
pid_t process_fork_background(const char *title);

/* Replaces the command line, so that `pkill -f job.py` does not match a helper. This overwrites
 * main's arguments. */
void process_set_title(const char *title);

/* Lets a collector hold as many agents as the system allows. */
void process_raise_descriptor_limit(void);

/* Exits with the same code, or dies of the same signal. */
_Noreturn void process_end_like(int wait_status);

/* Takes a signal's default action now, even though it is blocked. */
void process_raise(int signal_number);
