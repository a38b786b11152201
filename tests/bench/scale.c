/* Records or serves a profile of the stated scale for keys.py, and simulates a day of a busy
 * server. `make bench-scale` and `make bench-incident` run it. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "capture/socket.h"
#include "capture/viewer_link.h"
#include "report/recorder.h"
#include "report/recording.h"
#include "tests/unit/actor.h"
#include "wire/label.h"

#define WORKERS 64
#define LINES_PER_FILE 500
#define FAN_OUT 4

static double peak_mb(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss / 1024;
}

static _Noreturn void fail(const struct error *error)
{
    fprintf(stderr, "scale: %s\n", error->message);
    exit(1);
}

static int64_t cpu_now(void)
{
    return clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

/* Two endpoints near the root share all costs, and there are hundreds of templates further in.
 * Defines the label of that stack as `frame`, if it is one. */
static bool define_label(struct actor *actor, uint64_t stack, uint64_t frame)
{
    bool endpoint = stack >= 4 && stack < 16, template = stack >= 256 && stack < 1024;
    if (!endpoint && !template)
        return false;
    char *name = alloc_format("label_%d", (int)(endpoint ? stack % 2 : stack));
    const char *file = label_file(endpoint ? LABEL_ENDPOINT : LABEL_TEMPLATE);
    actor_say(actor, &(struct record){RECORD_STRING, .string = {1, span_of(file)}});
    actor_say(actor, &(struct record){RECORD_STRING, .string = {2, span_of(name)}});
    actor_say(actor, &(struct record){RECORD_FRAME, .frame = {frame, FRAME_LABEL, 1, 2}});
    free(name);
    return true;
}

/* Its stacks are a tree with ids from 1 to `stacks`, over `lines` lines from `first_line` on. */
static void define_code(struct actor *actor, uint64_t first_line, uint64_t lines, uint64_t stacks,
                        uint64_t dice)
{
    for (uint64_t id = 1; id <= lines; id++) {
        uint64_t line = first_line + id - 1;
        char *file = alloc_format("/app/file_%d.py", (int)(line / LINES_PER_FILE));
        char *function = alloc_format("function_%d", (int)(line / 10));
        actor_say(actor, &(struct record){RECORD_STRING, .string = {1, span_of(file)}});
        actor_say(actor, &(struct record){RECORD_STRING, .string = {2, span_of(function)}});
        actor_say(actor, &(struct record){RECORD_FRAME, .frame = {id, FRAME_PYTHON, 1, 2,
                                                                  line % LINES_PER_FILE + 1}});
        free(file);
        free(function);
    }
    for (uint64_t id = 1; id <= stacks; id++) {
        uint64_t frame =
            define_label(actor, id, lines + 1) ? lines + 1 : 1 + dice_roll(&dice, lines);
        actor_say(actor, &(struct record){RECORD_STACK, .stack = {id, id / FAN_OUT, frame}});
    }
}

static void spend(struct actor *actor, uint64_t stack, uint64_t *dice)
{
    int64_t ns = 9 * NS_PER_MS + (int64_t)dice_roll(dice, 2 * NS_PER_MS);
    ACTOR_SPEND(actor, stack, [METRIC_PYTHON] = ns, [METRIC_SAMPLES] = 1, [METRIC_GIL_HELD] = ns);
}

static struct profile *start_wide(struct actor workers[WORKERS], uint64_t lines, uint64_t stacks)
{
    struct profile *profile = profile_new(NULL);
    uint64_t dice = 1, own_stacks = stacks / WORKERS;
    for (uint64_t i = 0; i < WORKERS; i++) {
        workers[i] = actor_start(profile, (struct casting){.pid = 100 + i});
        define_code(&workers[i], lines / WORKERS * i, lines / WORKERS + 1, own_stacks, i << 32);
    }
    for (uint64_t stack = 1; stack <= own_stacks; stack += 10) {
        for (int i = 0; i < WORKERS; i++) {
            for (uint64_t next = stack; next < stack + 10 && next <= own_stacks; next++)
                spend(&workers[i], 1 + next * 7919 % own_stacks, &dice);
            actor_tick(&workers[i], 100);
        }
    }
    return profile;
}

static void run_wide(uint64_t lines, uint64_t stacks, const char *path)
{
    struct actor workers[WORKERS];
    struct profile *profile = start_wide(workers, lines, stacks);
    printf("%d workers, %d lines, %d stacks: %.0f MB\n", WORKERS, (int)lines, (int)stacks,
           peak_mb());
    for (int i = 0; i < WORKERS; i++)
        actor_exit(&workers[i]);
    struct error error;
    struct recording *recording = recording_start(path, profile, &error);
    if (!recording || !recording_finish(recording, &error))
        fail(&error);
    profile_free(profile);
}

/* Plays the collector of such a run, while it goes on, to one viewer after another. */
static _Noreturn void serve_wide(uint64_t lines, uint64_t stacks, const char *path)
{
    struct actor workers[WORKERS];
    struct profile *profile = start_wide(workers, lines, stacks);
    struct error error;
    struct listener listener;
    if (socket_listen(&listener, path, &error) != LISTEN_OK)
        fail(&error);
    puts("ready");
    for (pid_t viewer;;) {
        poll(&(struct pollfd){.fd = listener.fd, .events = POLLIN}, 1, -1);
        struct channel channel;
        channel_open(&channel, socket_accept(&listener, &viewer), -1);
        struct viewer_link link = {.encoder = encoder_new(profile)};
        while (!channel.ended) {
            bool is_told = viewer_link_update(&link, &channel, 0);
            poll(&(struct pollfd){.fd = channel.fd, .events = POLLIN | (is_told ? 0 : POLLOUT)}, 1,
                 CHANNEL_TICK_NS / NS_PER_MS);
            channel_fill(&channel);
        }
        encoder_free(link.encoder);
        channel_close(&channel);
    }
}

/* A tenth of a second of a worker that is never idle and allocates all the time. */
static void serve(struct actor *worker, uint64_t *dice)
{
    for (int i = 0; i < 10; i++)
        spend(worker, 1 + dice_roll(dice, 1 + dice_roll(dice, 20000)), dice);
    for (int i = 0; i < 20; i++) {
        uint64_t stack = 1 + dice_roll(dice, 1 + dice_roll(dice, 20000));
        ACTOR_SPEND(worker, stack, [METRIC_ALLOC] = 131072, [METRIC_PYTHON_ALLOC] = 131072);
        ACTOR_HOLD(worker, stack, [METRIC_LIVE_RISE] = 131072, [METRIC_BLOCKS_BORN] = 1,
                   [METRIC_BLOCKS_FREED] = 1);
    }
    actor_tick(worker, 100);
}

static void run_long(int hours, const char *path)
{
    struct profile *profile = profile_new(NULL);
    struct error error;
    struct recording *recording = recording_start(path, profile, &error);
    if (!recording)
        fail(&error);
    struct actor workers[10];
    uint64_t dice = 1;
    for (uint64_t i = 0; i < COUNT_OF(workers); i++) {
        workers[i] = actor_start(profile, (struct casting){.pid = 100 + i});
        define_code(&workers[i], 0, 5000, 20000, 0);
    }
    printf("%zu busy workers over 20000 stacks\n", COUNT_OF(workers));
    for (int hour = 1; hour <= hours; hour++) {
        int64_t start = cpu_now();
        for (int tick = 0; tick < 36000; tick++) {
            for (size_t i = 0; i < COUNT_OF(workers); i++)
                serve(&workers[i], &dice);
            if (recording)
                recording_update(recording, &error);
        }
        struct stat status;
        if (recording && recording_finish(recording, &error) && stat(path, &status) == 0)
            printf("  the first hour's recording: %.1f MB\n", (double)status.st_size / MB);
        recording = NULL;
        if (hour == hours || (hour & (hour - 1)) == 0)
            printf("  hour %2d: %3.0f MB, %.2f%% of a core\n", hour, peak_mb(),
                   100 * (double)(cpu_now() - start) / 3600e9);
    }
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        actor_exit(&workers[i]);
    profile_free(profile);
}

/* Four workers that take turns, and so use one core. */
static void run_day(const char *folder)
{
    struct profile *profile = profile_new(NULL);
    struct error error;
    struct recorder *recorder = recorder_new(folder, RECORDER_DEFAULT_KEEP_BYTES, profile, &error);
    if (!recorder)
        fail(&error);
    struct actor workers[4];
    uint64_t dice = 1;
    for (uint64_t i = 0; i < COUNT_OF(workers); i++) {
        workers[i] = actor_start(profile, (struct casting){.pid = 100 + i});
        define_code(&workers[i], 0, 5000, 20000, 0);
    }
    for (size_t tick = 0; tick < (size_t)24 * 36000; tick++) {
        for (size_t i = 0; i < COUNT_OF(workers); i++) {
            if (i == tick % COUNT_OF(workers))
                serve(&workers[i], &dice);
            else
                actor_tick(&workers[i], 100);
        }
        recorder_update(recorder);
    }
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        actor_exit(&workers[i]);
    recorder_finish(recorder);
    recorder_free(recorder);
    profile_free(profile);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc == 5 && strcmp(argv[1], "wide") == 0) {
        run_wide(strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10), argv[4]);
    } else if (argc == 5 && strcmp(argv[1], "live") == 0) {
        serve_wide(strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10), argv[4]);
    } else if (argc == 4 && strcmp(argv[1], "long") == 0) {
        run_long((int)strtol(argv[2], NULL, 10), argv[3]);
    } else if (argc == 3 && strcmp(argv[1], "day") == 0) {
        run_day(argv[2]);
    } else {
        fputs("usage: scale wide LINES STACKS RECORDING | live LINES STACKS SOCKET | "
              "long HOURS RECORDING | day FOLDER\n",
              stderr);
        return 2;
    }
    return 0;
}
