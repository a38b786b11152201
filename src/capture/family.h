/* A process and its descendants, as they come and go. One that has been seen stays a member when
 * its parent ends. */
#pragma once

#include "base/map.h"
#include "os/lists.h"

struct tracee;

struct relative {
    pid_t pid;
    bool ended;
    /* The rest is for the family's user. */
    struct tracee *tracee;
    int64_t probing_since_ns, next_probe_ns;
    bool told, was_offered_agent;
};

struct family {
    /* Parents come before their children. */
    ARRAY(struct relative) members;
    /* Every process of the last scan: positive for a member, otherwise negative. */
    struct map known;
};

void family_open(struct family *family, pid_t root);
void family_close(struct family *family);

/* Appends new members and marks those that have ended. The next scan drops these, unless they still
 * have a tracee. */
void family_scan(struct family *family);
