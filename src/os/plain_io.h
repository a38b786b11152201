/* Reading files with only the system calls that the loader makes too, so that a seccomp filter
 * under which this process started allows them.
 *
 * Context: anywhere. None is a cancellation point, and each takes little stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* As openat, for reading, and without waiting on a FIFO. */
int os_plain_open(int directory, const char *path);

/* The same for the file of a descriptor that cannot itself be read. */
int os_plain_reopen(int fd);

/* As pread. */
ssize_t os_plain_read(int fd, void *bytes, size_t size, uint64_t offset);

void os_plain_close(int fd);

struct os_confinement {
    bool may_have_filter, has_no_new_privs;
};

/* The calling thread's, without the prctl that a filter may forbid. */
struct os_confinement os_confinement(void);
