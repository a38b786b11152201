/* The user's Python processes, busiest first. It reads only what /proc shows, not their memory. */
#pragma once

#include <sys/types.h>

#include "base/alloc.h"
#include "base/map.h"

#define SURVEY_HEADING "     PID   CPU%      RSS       UP  AGENT  COMMAND"
#define SURVEY_NONE "No Python process of yours is running. Start one under pytop:"
#define SURVEY_EXAMPLES "pytop python app.py", "pytop gunicorn -w 4 app:app", "pytop --help"

struct surveyed {
    pid_t pid;
    double cpu_percent;
    bool has_agent;
    /* Printable, and laid out as SURVEY_HEADING is. */
    char *line;
};

/* Empty when zeroed. */
struct survey {
    ARRAY(struct surveyed) processes;
    /* By pid: one more than its CPU clock at the last look. */
    struct map clocks;
    /* By pid: when to look again at one that was not Python. */
    struct map others;
    int64_t taken_ns;
};

/* The first call takes a moment, to see how busy each is. */
void survey_take(struct survey *survey);
void survey_free(struct survey *survey);
