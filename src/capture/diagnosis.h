/* Says whether a process that has not connected is a Python, and why it has no agent. */
#pragma once

#include "base/error.h"
#include "capture/family.h"

struct collector;

struct candidate {
    pid_t pid;
    struct os_stat stat;
    /* The file's name, or only the process's where it may not be looked at; and a way to it. */
    char name[PATH_MAX], path[OS_PATH_SIZE];
    bool readable;
    struct span command;
};

/* Fills in all but the command, from the pid. False unless it is a live Python. */
bool diagnosis_find_python(struct candidate *candidate);

/* It is still a copy of its parent. */
bool diagnosis_may_yet_exec(const struct candidate *candidate);

/* False while it may yet be profiled. Keeps in `relative` for how long it has had that chance. */
bool diagnosis_explain(const struct collector *collector, const struct candidate *candidate,
                       struct relative *relative, int64_t now_ns, struct error *reason);
