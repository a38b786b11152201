#include "capture/pusher.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/number.h"
#include "capture/channel.h"
#include "capture/daemon.h"
#include "capture/descriptors.h"
#include "capture/preload.h"
#include "capture/program.h"
#include "profile/feed/encoder.h"
#include "profile/model/collect.h"

#define START_PATIENCE_NS (10 * NS_PER_S)
#define END_PATIENCE_NS (PUSHER_FLUSH_NS + NS_PER_S)
#define RESTART_PAUSE_NS (10 * NS_PER_S)
/* A store dates a profile by its start, and Pyroscope refuses one from over an hour ago. */
#define MAX_INTERVAL_NS (1800 * NS_PER_S)

struct pusher {
    struct profile *profile;
    /* Copies, since a title overwrites main's. NULL ends them. */
    ARRAY(char *) words;
    /* Where it was first started, which paths in variables are relative to; or NULL. */
    char *directory;
    pid_t helper;
    int64_t started_ns;
    struct channel link;
    /* How many of its two CONTROL_SYNC the helper has sent. */
    int syncs;

    /* NULL until the run has begun. */
    struct encoder *encoder;
    int64_t interval_ns, due_ns;
    /* On the profile's clock: where the next interval starts. */
    int64_t sent_ns;
    uint64_t sent_revision;
    bool sent_finished;
    /* An interval is due; and no other is to follow. */
    bool sending, finished;
};

static bool start_helper(struct pusher *pusher)
{
    int ends[2];
    pusher->started_ns = clock_now();
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    /* Its signals stay blocked: a service manager signals it together with the program. */
    pusher->helper = daemon_fork(NULL);
    if (pusher->helper == 0) {
        descriptors_keep_only(&ends[1], 1);
        dup2(ends[1], STDIN_FILENO);
        (void)!chdir(pusher->directory ?: ".");
        /* By this variable a collector knows the processes that it should wait for. */
        unsetenv(ENV_SOCKET);
        execv(pusher->words.items[0], pusher->words.items);
        _exit(EXIT_PYTOP_FAILED);
    }
    close(ends[1]);
    channel_open(&pusher->link, ends[0], -1);
    pusher->syncs = 0;
    return pusher->helper > 0;
}

/* With `refusal`, a notice goes there instead. */
static void hear(struct pusher *pusher, struct error *refusal)
{
    while (channel_fill(&pusher->link)) {
        for (struct record record; channel_next(&pusher->link, &record) == WIRE_OK;) {
            pusher->syncs += record.type == RECORD_CONTROL;
            if (record.type == RECORD_NOTICE && refusal)
                error_set(refusal, "%.*s", (int)record.notice.text.size, record.notice.text.data);
            else if (record.type == RECORD_NOTICE)
                profile_add_notice(pusher->profile, 0, (enum notice_kind)record.notice.kind,
                                   record.notice.text);
        }
    }
}

/* False once the time is up. */
static bool await_link(const struct pusher *pusher, short events, int64_t deadline_ns)
{
    int64_t left_ns = deadline_ns - clock_now();
    struct pollfd wait = {.fd = pusher->link.fd, .events = events};
    return left_ns > 0 && poll(&wait, 1, (int)(left_ns / NS_PER_MS) + 1) != 0;
}

struct pusher *pusher_new(const char *const *words, size_t count, int64_t interval_ns,
                          struct profile *profile, struct error *error)
{
    char *path = preload_locate(PUSHER_FILE_NAME, "the helper that pushes", error);
    if (!path)
        return NULL;
    struct pusher *pusher = alloc_zeroed(1, sizeof *pusher);
    *pusher = (struct pusher){.profile = profile,
                              .directory = getcwd(NULL, 0),
                              .link = {.fd = -1, .poller = -1, .ended = true},
                              .interval_ns = number_min(interval_ns, MAX_INTERVAL_NS)};
    ARRAY_PUSH(pusher->words, path);
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(pusher->words, alloc_text(span_of(words[i])));
    ARRAY_PUSH(pusher->words, NULL);
    if (start_helper(pusher)) {
        error_set(error, "cannot push: %s did not start; run it to see why", path);
        while (!pusher->syncs && !pusher->link.ended &&
               await_link(pusher, POLLIN, pusher->started_ns + START_PATIENCE_NS))
            hear(pusher, error);
    } else {
        error_set(error, "cannot start a process to push: %m; check `ulimit -u` and `ulimit -n`");
    }
    if (pusher->syncs)
        return pusher;
    pusher_free(pusher);
    return NULL;
}

int pusher_fd(const struct pusher *pusher)
{
    return pusher ? pusher->link.fd : -1;
}

static void begin(struct pusher *pusher, bool skips_past)
{
    struct run run = profile_run(pusher->profile);
    pusher->encoder = encoder_new_part(pusher->profile, skips_past, 0);
    pusher->sent_ns = skips_past ? run.now_ns : run.start_ns;
    pusher->due_ns = clock_now() + pusher->interval_ns;
}

void pusher_skip_past(struct pusher *pusher)
{
    if (pusher && profile_run(pusher->profile).now_ns)
        begin(pusher, true);
}

static void drop_helper(struct pusher *pusher)
{
    channel_close(&pusher->link);
    encoder_free(pusher->encoder);
    pusher->encoder = NULL;
    pusher->sending = false;
}

static void restart(struct pusher *pusher)
{
    if (pusher->helper > 0)
        waitpid(pusher->helper, NULL, WNOHANG);
    if (start_helper(pusher))
        pusher_skip_past(pusher);
}

/* The end of a program need not wait for its interval's. */
static bool is_due(struct pusher *pusher, const struct run *run)
{
    int64_t now_ns = clock_now() + CHANNEL_TICK_NS / 2;
    if (now_ns < pusher->due_ns && (!run->finished || pusher->sent_finished))
        return false;
    pusher->due_ns += pusher->interval_ns;
    if (pusher->due_ns <= now_ns || run->finished)
        pusher->due_ns = clock_now() + pusher->interval_ns;
    return pusher->sent_revision != profile_revision(pusher->profile);
}

/* All at once, or a profile that grows fast might never get to its end. Until the helper has read
 * one interval, the next waits in the encoder, which bounds it. */
static void write_interval(struct pusher *pusher)
{
    encoder_flush(pusher->encoder);
    encoder_coalesce(pusher->encoder, false);
    encoder_write(pusher->encoder, &pusher->link.output, SIZE_MAX);
    struct run run = profile_run(pusher->profile);
    /* Pyroscope tells one profile from the next by the millisecond of its start. */
    int64_t end_ns = number_max(run.now_ns, pusher->sent_ns + NS_PER_MS);
    channel_control(&pusher->link,
                    (struct record_control){.kind = CONTROL_PUSH,
                                            .value = pusher->sent_ns + run.calendar_offset_ns,
                                            .extra = end_ns + run.calendar_offset_ns});
    pusher->sent_ns = end_ns;
    pusher->sent_revision = profile_revision(pusher->profile);
    pusher->sent_finished = run.finished;
    pusher->sending = false;
}

void pusher_update(struct pusher *pusher)
{
    if (!pusher)
        return;
    hear(pusher, NULL);
    if (pusher->link.ended) {
        if (pusher->link.fd >= 0 && pusher->syncs < 2)
            profile_add_notice(
                pusher->profile, 0, NOTICE_ERROR,
                span_of(PUSHER_FILE_NAME " died, so some intervals were not pushed"));
        drop_helper(pusher);
        if (!pusher->finished && clock_now() - pusher->started_ns >= RESTART_PAUSE_NS)
            restart(pusher);
        return;
    }
    struct run run = profile_run(pusher->profile);
    if (!pusher->encoder && run.now_ns && (!pusher->finished || pusher->sending))
        begin(pusher, false);
    pusher->sending = pusher->encoder && (pusher->sending || is_due(pusher, &run));
    if (pusher->sending && channel_flush(&pusher->link))
        write_interval(pusher);
    if (pusher->finished && !pusher->sending) {
        encoder_free(pusher->encoder);
        pusher->encoder = NULL;
    }
    if (channel_flush(&pusher->link) && pusher->finished && !pusher->sending)
        shutdown(pusher->link.fd, SHUT_WR);
}

void pusher_finish(struct pusher *pusher)
{
    if (!pusher || pusher->finished)
        return;
    pusher->finished = pusher->sending = true;
    pusher_update(pusher);
}

void pusher_await(struct pusher *pusher)
{
    pusher_finish(pusher);
    for (int64_t deadline_ns = clock_now() + END_PATIENCE_NS; pusher_fd(pusher) >= 0;) {
        bool writes = pusher->sending || buffer_span(&pusher->link.output).size;
        if (!await_link(pusher, writes ? POLLIN | POLLOUT : POLLIN, deadline_ns)) {
            profile_add_notice(pusher->profile, 0, NOTICE_ERROR,
                               span_of(PUSHER_FILE_NAME " did not finish in time, so the last "
                                                        "intervals may not have been pushed"));
            drop_helper(pusher);
            return;
        }
        pusher_update(pusher);
    }
}

void pusher_resume(struct pusher *pusher)
{
    if (!pusher)
        return;
    pusher->finished = false;
    restart(pusher);
}

void pusher_await_fork(const struct pusher *pusher)
{
    if (pusher)
        await_link(pusher, POLLRDHUP, clock_now() + END_PATIENCE_NS);
}

void pusher_free(struct pusher *pusher)
{
    if (!pusher)
        return;
    channel_close(&pusher->link);
    encoder_free(pusher->encoder);
    for (size_t i = 0; i < pusher->words.count; i++)
        free(pusher->words.items[i]);
    free(pusher->words.items);
    free(pusher->directory);
    free(pusher);
}
