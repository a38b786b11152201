/* The user's Python processes, busiest first. It reads only what `ps` could, not their memory. */
#pragma once

#include <sys/types.h>

#include "base/alloc.h"
#include "base/map.h"

#define PROCESS_LIST_HEADING "     PID   CPU%      RSS       UP  AGENT  COMMAND"
#define PROCESS_LIST_NONE "No Python process of yours is running. Start one under pytop:"
#define PROCESS_LIST_EXAMPLES "pytop python app.py", "pytop gunicorn -w 4 app:app", "pytop --help"

struct listed_process {
    pid_t pid;
    double cpu_percent;
    bool has_agent;
    /* Printable, and laid out as PROCESS_LIST_HEADING is. */
    char *line;
};

/* Empty when zeroed. */
struct process_list {
    ARRAY(struct listed_process) processes;
    /* By pid: one more than its CPU clock at the last look. */
    struct map clocks;
    /* By pid: when to look again at one that was not Python. */
    struct map others;
    int64_t taken_ns;
};

/* The first call takes a moment, to see how busy each is. */
void process_list_refresh(struct process_list *list);
void process_list_free(struct process_list *list);
