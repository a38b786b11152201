/* The command line. One table gives the parser and --help. */
#pragma once

#include <stdio.h>

#include "base/alloc.h"
#include "base/error.h"

enum mode {
    MODE_LAUNCH = 1 << 0,
    MODE_ATTACH = 1 << 1,
    MODE_OPEN = 1 << 2,
    MODE_DIFF = 1 << 3,
    MODE_SERVE = 1 << 4,
    MODE_AGENT_PATH = 1 << 5,
    MODE_HELP = 1 << 6,
    MODE_VERSION = 1 << 7,
    MODE_GENERATE = 1 << 8,
    MODE_RUNNING = 1 << 9,
    MODE_BLOCK = 1 << 10,
    /* Never a mode itself: the options that --inject adds to those of MODE_RUNNING. */
    MODE_INJECT = 1 << 11,
    /* Nor this: the only options, besides those that fit all, that go with --dump. */
    MODE_DUMP = 1 << 12,
};

/* Empty when zeroed. The words are main's. */
struct words {
    const char **items;
    size_t count, capacity;
};

struct options {
    enum mode mode;
    /* Ended by NULL. */
    char *const *command;
    struct words attach, diff_files;
    const char *open, *serve, *socket, *generate, *block;
    /* 0 to choose from a list. */
    double pid;
    bool inject, dump, locals;
    /* As typed. */
    const char *from, *to;

    bool headless, quiet;
    struct words outputs;
    const char *format;
    const char *record_dir;
    /* 0 for the default. */
    double keep_bytes;
    const char *push_pyroscope, *push_otlp, *service;
    struct words push_labels;
    /* 0 for the default. */
    double push_interval_s;
    /* 0 for none. */
    double duration_s, interval_s;
    /* Negative for none. */
    double fail_above;

    /* 0 for the default. */
    double rate_hz;
    bool cpu_only, no_signals, no_gpu;

    bool profile_all, reduced;
    struct words only, exclude;
    double threshold, delay_s;
    const char *sort;
    bool no_color, ascii, no_mouse;
};

/* `arguments` are main's without the first. Call options_free whatever the result. */
bool options_parse(struct options *options, char *const *arguments, struct error *error);
void options_free(struct options *options);

/* "500M", "1.5 GB" or a number of bytes. `name` is for the message. */
bool options_parse_size(const char *name, const char *text, double *bytes, struct error *error);

/* A number in the range of that option. */
bool options_parse_number(const char *option, const char *name, const char *text, double *number,
                          struct error *error);

void options_print_help(FILE *out);
