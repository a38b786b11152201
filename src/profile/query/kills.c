#include "profile/query/kills.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "profile/query/columns.h"

#define MAX_CAUSES 4
#define MAX_PIDS 3

#define NAMED(signal) [signal] = #signal
static const char *const signal_names[] = {
    NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP), NAMED(SIGABRT),
    NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1), NAMED(SIGSEGV), NAMED(SIGUSR2),
    NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM), NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGSYS),
};

static const char *signal_name(int signal)
{
    return (size_t)signal < COUNT_OF(signal_names) ? signal_names[signal] : NULL;
}

struct kill_text kills_describe(struct ending ending)
{
    struct kill_text words = {"killed (signal unknown)"};
    if (ending.oom == OOM_YES)
        return (struct kill_text){"killed for memory (OOM)"};
    if (signal_name(ending.signal))
        snprintf(words.text, sizeof words.text, "killed by %s", signal_name(ending.signal));
    else if (ending.signal)
        snprintf(words.text, sizeof words.text, "killed by signal %d", ending.signal);
    return words;
}

struct kill_text kills_state(struct ending ending)
{
    struct kill_text words;
    snprintf(words.text, sizeof words.text, "%s",
             ending.oom == OOM_YES ? "OOM" : signal_name(ending.signal) ?: "killed");
    return words;
}

/* Without a signal it is most often a pool's SIGTERM, on a kernel that forgets. */
bool kills_is_alarming(struct ending ending)
{
    int signal = ending.signal;
    return signal && signal != SIGTERM && signal != SIGINT && signal != SIGHUP && signal != SIGPIPE;
}

/* The latest processes with one cause of death. */
struct cause {
    struct kill_text words;
    const struct process *processes[MAX_PIDS];
    size_t count;
};

static void write_cause(FILE *out, const struct cause *cause)
{
    fputs(cause->count > 1 ? "processes" : "process", out);
    for (size_t i = 0; i < cause->count && i < MAX_PIDS; i++)
        fprintf(out, "%s %" PRIu64, i ? "," : "", cause->processes[i]->pid);
    if (cause->count > MAX_PIDS)
        fprintf(out, " and %zu more", cause->count - MAX_PIDS);
    fprintf(out, " %s %s", cause->count > 1 ? "were" : "was", cause->words.text);
    uint64_t resident = cause->processes[0]->status.rss_bytes;
    if (cause->count == 1 && resident && cause->processes[0]->ending.signal == SIGKILL)
        fprintf(out, ", last seen with %s resident", cell_bytes((double)resident, false).text);
}

char *kills_notice(const struct profile *profile, const struct query *query, bool alarming)
{
    struct cause causes[MAX_CAUSES];
    size_t count = 0, others = 0;
    for (size_t i = profile_process_count(profile); i--;) {
        const struct process *process = profile_process_at(profile, i);
        if (process->ending.fate != FATE_KILLED || kills_is_alarming(process->ending) != alarming ||
            (query->process && process->id != query->process))
            continue;
        struct kill_text words = kills_describe(process->ending);
        size_t at = 0;
        while (at < count && strcmp(causes[at].words.text, words.text) != 0)
            at++;
        if (at == MAX_CAUSES) {
            others++;
            continue;
        }
        if (at == count)
            causes[count++] = (struct cause){.words = words};
        if (causes[at].count < MAX_PIDS)
            causes[at].processes[causes[at].count] = process;
        causes[at].count++;
    }
    char *text = NULL;
    size_t size;
    FILE *out = count ? open_memstream(&text, &size) : NULL;
    if (!out)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        fputs(i ? "; " : "", out);
        write_cause(out, &causes[i]);
    }
    if (others)
        fprintf(out, "; %zu more by other signals", others);
    fclose(out);
    return text;
}
