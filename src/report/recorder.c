#include "report/recorder.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/number.h"
#include "profile/model/collect.h"
#include "profile/model/event_log.h"
#include "report/folder_space.h"
#include "report/packer.h"

/* Intervals stay as they are in a run's first minute. Then they are joined into those between two
 * writes, which are further apart in a file that grows fast. */
#define DETAILED_NS (60 * NS_PER_S)
#define SHORT_PAUSE_NS NS_PER_S
#define LONG_PAUSE_NS (3 * NS_PER_S)
#define LONGEST_JOINED_NS (4500 * NS_PER_MS)
#define FAST_BYTES_PER_S 2000
#define DAY_S 86400

/* A part of a recording is read from the start of its file, so files are kept small. */
#define MAX_FILE_BYTES (4 << 20)
#define FILES_IN_ROOM 8
/* Source packs to about a quarter. */
#define SOURCE_BYTES_PER_FILE_BYTE 2

#define RETRY_NS (2 * NS_PER_S)
#define RETRY_COST_LIMIT 100

struct recorder {
    struct profile *profile;
    struct folder_space space;
    uint32_t id;
    bool has_begun, finished;

    /* NULL between files. */
    FILE *out;
    struct packer packer;
    /* Of the open file. */
    int64_t start_ns, calendar_offset_ns, head_bytes, room_bytes;
    /* On the profile's clock and on this machine's; and the profile's revision then. */
    int64_t written_ns, written_at_ns;
    uint64_t written_revision;

    /* The errno that has stopped it, or 0. */
    int failure;
    int64_t retry_ns;
};

struct recorder *recorder_new(const char *folder, int64_t keep_bytes, struct profile *profile,
                              struct error *error)
{
    /* A collector leaves its directory. */
    char *path = folder_space_prepare(folder) ? realpath(folder, NULL) : NULL;
    if (!path) {
        error_set(error, "cannot record in %s: %s", folder, strerror(errno));
        return NULL;
    }
    struct recorder *recorder = alloc_zeroed(1, sizeof *recorder);
    *recorder = (struct recorder){
        .profile = profile,
        .space = {.folder = path, .keep_bytes = keep_bytes},
        .id = (uint32_t)hash_word(hash_word((uint64_t)clock_read(CLOCK_REALTIME)) + getpid()),
    };
    return recorder;
}

static const char *cause_of(int failure)
{
    return failure == EOVERFLOW ? "--keep is too small" : strerror(failure);
}

static void fail(struct recorder *recorder, int failure)
{
    char *text = alloc_format("recording in %s had to pause: %s; it goes on when it can",
                              recorder->space.folder, cause_of(failure));
    profile_add_notice(recorder->profile, 0, NOTICE_ERROR, span_of(text));
    free(text);
    recorder->failure = failure;
}

static void close_file(struct recorder *recorder)
{
    packer_end(&recorder->packer, false);
    int failure = recorder->packer.failure;
    if (fclose(recorder->out) != 0 && !failure)
        failure = errno;
    recorder->out = NULL;
    if (failure)
        fail(recorder, failure);
    else
        recorder->written_ns = profile_run(recorder->profile).now_ns;
}

static bool write_news(struct recorder *recorder)
{
    packer_catch_up(&recorder->packer);
    if (!recorder->packer.failure && !recorder->space.is_established &&
        !folder_space_establish(&recorder->space))
        recorder->packer.failure = errno;
    if (recorder->packer.failure) {
        close_file(recorder);
        return false;
    }
    recorder->written_ns = profile_run(recorder->profile).now_ns;
    recorder->written_at_ns = clock_now();
    recorder->written_revision = profile_revision(recorder->profile);
    return true;
}

static int64_t file_limit(const struct recorder *recorder)
{
    return number_min(recorder->room_bytes / FILES_IN_ROOM, MAX_FILE_BYTES);
}

static void mark_gap(struct recorder *recorder, int64_t from_ns)
{
    struct logged_event gap = {.kind = EVENT_GAP,
                               .start_ns = from_ns,
                               .end_ns = recorder->start_ns,
                               .size = recorder->start_ns - from_ns};
    snprintf(gap.text, sizeof gap.text, "nothing was recorded: %s", cause_of(recorder->failure));
    if (gap.size > 0)
        event_log_put(recorder->profile, gap);
    recorder->failure = 0;
}

static void open_file(struct recorder *recorder)
{
    int64_t began_ns = clock_now();
    struct run run = profile_run(recorder->profile);
    bool continues = recorder->has_begun || run.now_ns - run.start_ns > LONGEST_JOINED_NS;
    int64_t missed_from_ns = recorder->written_ns ?: run.start_ns;
    recorder->start_ns = continues ? run.now_ns : run.start_ns;
    /* A recorder's files follow one another by their names, which a clock that was set breaks. */
    if (recorder->has_begun && recorder->calendar_offset_ns != run.calendar_offset_ns)
        recorder->id++;
    recorder->calendar_offset_ns = run.calendar_offset_ns;
    recorder->out = folder_space_open(&recorder->space, recorder->start_ns + run.calendar_offset_ns,
                                      recorder->id);
    if (!recorder->out) {
        fail(recorder, errno);
    } else {
        recorder->room_bytes = folder_space_room(&recorder->space);
        size_t source_bytes = (size_t)file_limit(recorder) * SOURCE_BYTES_PER_FILE_BYTE;
        recorder->packer = packer_begin(
            recorder->out, encoder_new_part(recorder->profile, continues, source_bytes),
            continues ? run.now_ns : 0);
    }
    if (!recorder->out || !write_news(recorder)) {
        recorder->retry_ns =
            began_ns + number_max(RETRY_NS, (clock_now() - began_ns) * RETRY_COST_LIMIT);
        return;
    }
    recorder->has_begun = true;
    recorder->head_bytes = recorder->packer.written_bytes;
    if (recorder->failure)
        mark_gap(recorder, missed_from_ns);
}

static int64_t pause_ns(const struct recorder *recorder, const struct run *run)
{
    int64_t allowed = number_min(FAST_BYTES_PER_S, recorder->space.keep_bytes / DAY_S);
    bool is_fast = recorder->packer.written_bytes - recorder->head_bytes >
                   (run->now_ns - recorder->start_ns) / NS_PER_S * allowed;
    return is_fast && run->now_ns - run->start_ns > DETAILED_NS ? LONG_PAUSE_NS : SHORT_PAUSE_NS;
}

/* Each file starts with all that is held, which must not be most of it. */
static bool is_full(const struct recorder *recorder, const struct run *run)
{
    int64_t bytes = recorder->packer.written_bytes;
    return bytes >=
               number_min(number_max(file_limit(recorder), 2 * recorder->head_bytes),
                          number_max(recorder->room_bytes / 2, recorder->head_bytes * 5 / 4)) ||
           run->now_ns - recorder->start_ns >= FOLDER_FILE_NS ||
           run->calendar_offset_ns != recorder->calendar_offset_ns ||
           folder_space_has_lost_file(&recorder->space);
}

void recorder_update(struct recorder *recorder)
{
    if (!recorder || recorder->finished)
        return;
    struct run run = profile_run(recorder->profile);
    if (!recorder->out) {
        if (run.now_ns && clock_now() >= recorder->retry_ns)
            open_file(recorder);
        return;
    }
    int64_t waited_ns = run.now_ns - recorder->written_ns, due_ns = pause_ns(recorder, &run);
    /* The profile's clock stands still once nothing runs. */
    bool is_overdue = recorder->written_revision != profile_revision(recorder->profile) &&
                      clock_now() - recorder->written_at_ns > due_ns + SHORT_PAUSE_NS / 2;
    if (waited_ns < due_ns && !is_overdue)
        return;
    if (run.now_ns - run.start_ns > DETAILED_NS && waited_ns <= LONGEST_JOINED_NS)
        encoder_coalesce(recorder->packer.encoder, false);
    if (!write_news(recorder) || run.finished || !is_full(recorder, &run))
        return;
    close_file(recorder);
    open_file(recorder);
}

void recorder_finish(struct recorder *recorder)
{
    if (!recorder || recorder->finished)
        return;
    if (!recorder->out && profile_run(recorder->profile).now_ns)
        open_file(recorder);
    if (recorder->out)
        close_file(recorder);
    recorder->finished = true;
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    if (recorder->out) {
        packer_end(&recorder->packer, true);
        fclose(recorder->out);
    }
    recording_folder_free(&recorder->space.others);
    free(recorder->space.folder);
    free(recorder);
}
