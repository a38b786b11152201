/* Everything known about one run: filled by feeds, read by queries, sent on by encoders.
 *
 * Not thread-safe. Times are nanoseconds on the collector's monotonic clock. Ids start at 1 and are
 * never reused. Names are raw bytes from the program: make them safe before showing them. They live
 * as long as the profile; pointers to structs last only until it is next fed. */
#pragma once

#include "base/alloc.h"
#include "wire/delta.h"
#include "wire/record.h"

struct profile;

enum scope {
    /* Costs go to the innermost line of "your code", */
    SCOPE_YOURS,
    /* or to the innermost Python line. */
    SCOPE_ALL,
    SCOPE_COUNT
};

struct profile_options {
    /* --profile-all. */
    bool all;
    /* --profile-only and --profile-exclude: parts of paths, separated by commas; or NULL. */
    const char *only, *exclude;
    /* Set only by marks.h: a newline, "+" or "-" and a package for each, the latest last. */
    const char *marks;
};

/* Copies `options`, which may be NULL. */
struct profile *profile_new(const struct profile_options *options);

/* Free its feeds and encoders first. */
void profile_free(struct profile *profile);

/* The scope to start in, and that of reports. */
enum scope profile_scope(const struct profile *profile);

/* Changes whenever the profile does, so an unchanged screen need not be redrawn. */
uint64_t profile_revision(const struct profile *profile);

/* Starts the window WINDOW_SINCE_MARK at the present. */
void profile_set_mark(struct profile *profile);

struct run {
    /* Words, each ended by a NUL: the launched command, or else that of the first process. */
    struct span command;
    /* 0 when pytop did not launch it. */
    uint64_t pid;
    /* The first and the latest moment heard of; both 0 before anything is. */
    int64_t start_ns, now_ns;
    /* In a part of a recording, costs begin just after `start_ns`; otherwise this is 0. */
    int64_t baseline_ns;
    /* It is such a part, and memory that was held before it is in its baseline. */
    bool began_earlier;
    /* Where the whole recording starts. */
    int64_t origin_ns;
    /* 0 without a mark. */
    int64_t mark_ns;
    /* Added to a time, gives nanoseconds since 1970. 0 if the file does not say. */
    int64_t calendar_offset_ns;
    /* The launched command has ended, with this status as from waitpid. */
    bool exited;
    int wait_status;
    /* Nothing runs any more: neither a launched command nor any process. */
    bool finished;
    /* Read from JSON: there are no stacks, no history, and only the text of lines with a cost. */
    bool totals_only;
    /* Bits of enum measured, over all processes. */
    unsigned measured;
    /* Processes seen, including those too old to be still listed; and those alive. */
    size_t processes, live_processes;
};

struct run profile_run(const struct profile *profile);

/* The words of a command with spaces between them. Release with free(). */
char *profile_command_text(struct span command);

/* The same without the folders of its program and script, which would hide the rest; and that for
 * a process's title. */
char *profile_short_command(struct span command);
char *profile_short_title(const char *title);

struct thread {
    /* THREAD_SHORT_LIVED also stands for threads that ended long ago. */
    uint32_t id;
    uint64_t tid;
    enum thread_state state;
    char name[64];
    /* When it was last known to run, the stack that it last waited on, and a bit for each kind of
     * wait that it had there. */
    int64_t ran_ns;
    uint32_t wait_stack, waits;
    /* Its latest sample that has C frames. */
    uint32_t sampled_stack;
    int64_t sampled_ns;
    /* The profile's revision when it last changed. */
    uint64_t changed;
};

/* A longer title is cut. */
#define PROFILE_MAX_TITLE_SIZE 4096

struct ending {
    enum fate fate;
    /* Of one that was killed. `signal` is 0 if unknown. */
    int signal;
    enum oom oom;
};

struct process {
    uint32_t id;
    /* 0 when the parent is not a known process. */
    uint32_t parent;
    uint64_t pid, ppid;
    /* `end_ns` is 0 while it runs. */
    int64_t start_ns, end_ns;
    /* All zero while it runs. */
    struct ending ending;
    /* By `start_ns`; 0 unless it was there before watching began. */
    int64_t age_ns;
    /* Bits of enum measured. */
    unsigned measured;
    /* Words, each ended by a NUL. */
    struct span command;
    const char *python, *executable, *directory, *host;
    /* What `ps` last showed; NULL while that is the command. */
    const char *title;
    /* The latest, without its title; zero until one comes. */
    struct record_status status;
    /* In order of id. */
    ARRAY(struct thread) threads;
};

/* Oldest first. Only the latest PROFILE_MAX_ENDED_PROCESSES of those that ended stay listed. */
size_t profile_process_count(const struct profile *profile);
const struct process *profile_process_at(const struct profile *profile, size_t index);

/* What `ps` last showed, changed or not. Release with free(). */
char *profile_process_title(const struct process *process);

/* NULL when there is none. */
const struct process *profile_process(const struct profile *profile, uint32_t id);
const struct thread *profile_thread(const struct process *process, uint32_t id);

struct notice {
    enum notice_kind kind;
    /* The first process that said it; 0 for the collector. */
    uint32_t process;
    const char *text;
};

/* Oldest first, each text once. */
size_t profile_notice_count(const struct profile *profile);
const struct notice *profile_notice_at(const struct profile *profile, size_t index);

/* The last PROFILE_MAX_OUTPUT bytes that the program wrote. `end`, which may be NULL, receives how
 * many it wrote in all. */
struct span profile_output(const struct profile *profile, uint64_t *end);

/* A row's subject: a line, a native function, a Python function or a file. */
struct place {
    enum frame_kind kind;
    uint32_t file_id;
    /* 0 for a file and for all that is not Python; a function's first line. */
    uint32_t line;
    /* It is "your code". */
    bool yours;
    /* `function` is "" for a file. For a line it is never a lambda or a comprehension. */
    const char *file, *function;
};

/* A line id names a file and line number, or a native function, a kernel or a marker. */
struct place profile_line(const struct profile *profile, uint32_t line_id);
struct place profile_function(const struct profile *profile, uint32_t function_id);
struct place profile_file(const struct profile *profile, uint32_t file_id);

/* 0 when that file was never on a stack. */
uint32_t profile_find_file(const struct profile *profile, const char *path);

/* 0 when that line was never on a stack. */
uint32_t profile_find_line(const struct profile *profile, uint32_t file_id, uint32_t number);

/* What a stack works for: a `kind` such as "endpoint", and a name such as its route. */
struct label_name {
    const char *kind, *name;
};

/* Both are "" when there is no such label. */
struct label_name profile_label(const struct profile *profile, uint32_t label_id);
size_t profile_label_count(const struct profile *profile);

struct source {
    /* SOURCE_MISSING also while it has not come yet. */
    enum source_state state;
    /* As on disk. */
    struct span text;
    uint32_t line_count;
};

struct source profile_source(const struct profile *profile, uint32_t file_id);

/* Counted from 1 as Python does, without its ending; empty when there is no such line. */
struct span profile_source_line(const struct profile *profile, uint32_t file_id, uint32_t number);
