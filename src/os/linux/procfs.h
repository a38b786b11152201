/* Finding and reading the files of /proc. os/linux/parse.h makes sense of their text. */
#pragma once

#include "os/process.h"

/* Room for the `status` of a user who is in very many groups. */
#define PROC_STATUS_SIZE 16384

/* /proc/PID/task/TID/NAME, or /proc/PID/NAME for a `tid` of 0. Returns `path`. */
const char *proc_path(char path[OS_PATH_SIZE], pid_t pid, pid_t tid, const char *name);
const char *proc_descriptor_path(char path[OS_PATH_SIZE], int fd);

int proc_open(pid_t pid, pid_t tid, const char *name);

/* These terminate the text and return its length, which is 0 on failure. */
size_t proc_read_path(const char *path, char *text, size_t capacity);
size_t proc_read(pid_t pid, pid_t tid, const char *name, char *text, size_t capacity);
/* Tries `opened` first, unless it is -1. */
size_t proc_reread(pid_t pid, pid_t tid, const char *name, int opened, char *text, size_t capacity);
size_t proc_link(pid_t pid, pid_t tid, const char *name, char *target, size_t capacity);

/* Whether the entry leads to the same file as the caller's does: 1 or 0, and -1 if unknown. */
int proc_is_shared(pid_t pid, const char *name);

/* The last two close `fd`, and return false if it is -1. */

/* Visits the numbers in a directory. */
bool proc_each_number(int fd, os_number_visitor *visit, void *context);

/* Visits each piece that `separator` ends, terminated. Passes over any longer than two paths. */
bool proc_each_piece(int fd, char separator, void (*visit)(void *context, const char *piece),
                     void *context);
