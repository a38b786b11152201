/* A process's memory: its size, its mappings and its contents.
 *
 * Context: as os/process.h. */
#pragma once

#include "os/process.h"

/* Of the thread's process; 0 if unknown. `opened` is any of its threads' OS_SOURCE_RESIDENT, or -1.
 */
int64_t os_resident_bytes(pid_t pid, pid_t tid, int opened);

struct os_mapping {
    uintptr_t start, end;
    uint64_t offset, inode;
    bool is_code, is_accessible, is_shared;
    /* Absolute for a file; else empty, or a label such as "[vdso]". Valid during the visit. */
    const char *path;
};

/* By its name, since a library's first mapping does not yet show that it has code. */
bool os_mapping_is_library(const struct os_mapping *mapping);

typedef void os_mapping_visitor(void *context, const struct os_mapping *mapping);

/* In order of address. False, with errno set, if they cannot be read. */
bool os_each_mapping(pid_t pid, os_mapping_visitor *visit, void *context);

/* A descriptor for pread, with addresses as offsets; or -1. */
int os_memory_open(pid_t pid);
int os_memory_open_for_writing(pid_t pid);
