/* The one parser of each of Linux's text formats. Pure: text in, values out. A field that a file
 * lacks, as under gVisor, is 0 unless said otherwise. */
#pragma once

#include "os/cgroup.h"
#include "os/kernel.h"
#include "os/memory.h"
#include "os/thread.h"

/* Reads a number in the given base, after any blanks and "0x", and advances past it. */
uint64_t parse_number(const char **text, unsigned base);

/* Of `stat`, as proc(5) numbers them. */
enum stat_field {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_USER_TICKS = 14,
    STAT_SYSTEM_TICKS = 15,
    STAT_THREADS = 20,
    STAT_START_TICKS = 22,
    STAT_RESIDENT_PAGES = 24,
    STAT_STACK_START = 28,
    STAT_EXIT_STATUS = 52,
};

struct stat_fields {
    enum os_state state;
    /* Where each starts in the text, or at its end. */
    const char *at[STAT_EXIT_STATUS + 1];
};

bool parse_stat(const char *text, struct stat_fields *fields);
uint64_t parse_stat_number(const struct stat_fields *fields, enum stat_field field);

/* The last number on a line of `status`, such as "NSpid"; -1 if there is no such line. */
int64_t parse_status_number(const char *text, const char *label);

/* A hash of the lines of `status` that give rights; 0 if it has none. */
uint64_t parse_status_rights(const char *text);

/* A line of `maps`, without its end. The path points into it. */
bool parse_mapping(const char *line, struct os_mapping *mapping);

struct os_schedule parse_schedstat(const char *text);
int64_t parse_statm_resident_pages(const char *text);
pid_t parse_loadavg_newest_pid(const char *text);

/* In lines of "key value", as `vmstat` and a cgroup's files have: the value; NULL without one. */
const char *parse_keyed(const char *text, const char *key);

/* From a process's `cgroup`: its place in the hierarchy that has the memory controller. */
bool parse_cgroup_path(const char *text, char path[PATH_MAX], bool *is_version_2);

/* Sets the directory, if this line of `mountinfo` mounts that place in the cgroup's version. */
bool parse_cgroup_mount(const char *line, const char *path, struct os_cgroup *cgroup);

/* A limit or a usage; 0 for either version's way of saying that there is no limit. */
int64_t parse_cgroup_bytes(const char *text);

/* These two are in wait.c. */
struct os_wait parse_syscall(const char *text);
enum thread_state parse_wchan(const char *text);

/* From two fields of uname. */
struct os_kernel parse_kernel(const char *release, const char *version);
