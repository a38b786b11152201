/* Opening files that another process names. Not for the agent. */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include "os/process.h"

#define OS_OWN_ROOT (-1)

/* A descriptor for the root directory of a process in a container or a chroot, to be closed; else
 * OS_OWN_ROOT. */
int os_root_open(pid_t pid);

/* Opens an absolute path under `root` for reading, or returns -1. It opens nothing but a regular
 * file, so it never waits on a FIFO or wakes a device. */
int os_open_regular(int root, const char *path, struct stat *status);

/* A descriptor that serves only to name a directory under `root`; -1 for a symbolic link too. */
int os_open_directory(int root, const char *path);

/* Returns `path`, by which the caller reaches what its descriptor is open on. */
const char *os_descriptor_path(int fd, char path[OS_PATH_SIZE]);

enum os_path_kind {
    OS_PATH_ORDINARY,
    OS_PATH_DEVICE,
    /* May lead elsewhere for each process that opens it, as /dev/stdout does. */
    OS_PATH_OF_PROCESS,
    /* The same, and names one of the opener's descriptors by its number. */
    OS_PATH_DESCRIPTOR,
};

/* By its text alone. */
enum os_path_kind os_path_kind(const char *path);
