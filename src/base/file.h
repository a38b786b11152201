/* Opening files that another process names. */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#define FILE_OWN_ROOT (-1)

/* A descriptor for the root directory of a process in a container or a chroot, to be closed; else
 * FILE_OWN_ROOT. */
int file_root_of(pid_t pid);

/* Opens an absolute path under `root` for reading, or returns -1. It opens nothing but a regular
 * file, so it never waits on a FIFO or wakes a device. */
int file_open_regular(int root, const char *path, struct stat *status);
