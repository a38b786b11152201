/* What a program file says about whether the agent can load into it. The launcher, the collector
 * and the agent's exec hooks all judge by this.
 *
 * Context: anywhere, a vfork child included. Never allocates, waits or keeps a descriptor. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/span.h"

/* The kernel reads no more of a #! line. */
#define BINARY_LINE_SIZE 256

struct binary {
    bool is_script;
    /* A script's interpreter, or else the dynamic loader: empty for a library or a static file. */
    char interpreter[BINARY_LINE_SIZE];
    /* Where in `interpreter` the second word of a #! line starts; it may be empty. */
    unsigned argument_at;
    unsigned machine, bits;
    bool shared_object;
    /* These two are known only for this processor's files. */
    bool sanitized, exports_python;
    /* The highest N of the GLIBC_2.N versions that it needs, and of those that it defines. */
    unsigned glibc_needed, glibc_defined;
};

/* `directory` and `path` are as for openat, and an empty path means `directory` itself. False
 * unless that is a script or a whole ELF file. */
bool binary_inspect(int directory, const char *path, struct binary *binary);

/* The same for what the kernel would run, at the end of any #! lines. `name` starts as `path`, and
 * becomes each interpreter in turn. */
bool binary_inspect_program(int directory, const char *path, struct binary *binary,
                            char name[BINARY_LINE_SIZE]);

/* Whether it is for the processor that pytop was built for. */
bool binary_is_native(const struct binary *binary);

/* As `uname -m` has it. */
const char *binary_architecture(const struct binary *binary);

bool binary_is_python(const struct binary *binary, const char *path);

/* Whether this path, or list of paths, names one. */
bool binary_is_sanitizer_runtime(struct span path);

/* Setuid, setgid or with capabilities, so that the loader would ignore LD_PRELOAD. */
bool binary_gains_privileges(const char *path);

/* A file, whatever its name. */
struct file_identity {
    dev_t device;
    ino_t inode;
};

/* The loader of this process; zeroes if that is unknown. Not for a vfork child. */
struct file_identity binary_own_loader(void);

enum binary_fit {
    BINARY_FITS,
    /* No loader runs, so LD_PRELOAD goes on to its children unread. */
    BINARY_STATIC,
    /* With the agent, each of the rest would complain or fail. */
    BINARY_OTHER_ARCHITECTURE,
    BINARY_OTHER_LIBC,
    BINARY_OLDER_GLIBC,
    BINARY_SANITIZED,
};

/* `agent` is the agent's path, and `good_loader` one that is known to load it. */
enum binary_fit binary_fit(const struct binary *binary, const char *agent,
                           struct file_identity good_loader);
