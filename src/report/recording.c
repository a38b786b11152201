#include "report/recording.h"

#include <errno.h>
#include <stdlib.h>

#include "report/format.h"
#include "report/packer.h"

/* A recording that outgrows this allowance writes less often, with its intervals joined. */
#define ALLOWED_START_BYTES (3 << 20)
#define ALLOWED_BYTES_PER_S 3600
#define LEAST_PAUSE_NS (500 * NS_PER_MS)
#define MOST_PAUSE_NS (60 * NS_PER_S)
/* This far over it, processes are joined as well; twice as far, pauses are longer still. */
#define FAR_OVER_BYTES (1 << 20)
#define FAR_OVER_PAUSE_NS (300 * NS_PER_S)

struct recording {
    struct profile *profile;
    struct packer packer;
    char *path;
    int64_t written_ns;
    bool behind;
};

static void catch_up(struct recording *recording)
{
    packer_catch_up(&recording->packer);
    recording->written_ns = profile_run(recording->profile).now_ns;
}

static bool report_failure(const char *path, int failure, struct error *error)
{
    return !failure || error_set(error, "cannot write %s: %s", path, strerror(failure));
}

struct recording *recording_start(const char *path, struct profile *profile, struct error *error)
{
    FILE *out = fopen(path, "we");
    if (!out) {
        report_failure(path, errno, error);
        return NULL;
    }
    /* A buffer could write its rest after a failure, leaving a hole. */
    setvbuf(out, NULL, _IONBF, 0);
    struct recording *recording = alloc_zeroed(1, sizeof *recording);
    recording->profile = profile;
    recording->packer = packer_begin(out, encoder_new(profile), 0);
    recording->path = alloc_text(span_of(path));
    catch_up(recording);
    if (!recording->packer.failure)
        return recording;
    recording_finish(recording, error);
    return NULL;
}

bool recording_update(struct recording *recording, struct error *error)
{
    struct run run = profile_run(recording->profile);
    int64_t pause_ns = run.now_ns - recording->written_ns;
    if (recording->packer.failure || (pause_ns < LEAST_PAUSE_NS && !run.finished))
        return true;
    int64_t over = recording->packer.written_bytes - ALLOWED_START_BYTES -
                   (run.now_ns - run.start_ns) / NS_PER_S * ALLOWED_BYTES_PER_S;
    int64_t most_pause_ns = over > 2 * FAR_OVER_BYTES ? FAR_OVER_PAUSE_NS : MOST_PAUSE_NS;
    recording->behind |= over > 0;
    if (over > 0 && pause_ns < most_pause_ns && !run.finished)
        return true;
    if (recording->behind)
        encoder_coalesce(recording->packer.encoder,
                         over > FAR_OVER_BYTES && run.live_processes > 1);
    recording->behind = false;
    catch_up(recording);
    if (recording->packer.failure) {
        encoder_free(recording->packer.encoder);
        recording->packer.encoder = NULL;
    }
    return report_failure(recording->path, recording->packer.failure, error);
}

bool recording_finish(struct recording *recording, struct error *error)
{
    packer_end(&recording->packer, false);
    if (fclose(recording->packer.out) != 0 && !recording->packer.failure)
        recording->packer.failure = errno;
    bool written = report_failure(recording->path, recording->packer.failure, error);
    free(recording->path);
    free(recording);
    return written;
}

bool recording_write(FILE *out, struct profile *profile, const struct report_options *options)
{
    (void)options;
    struct run run = profile_run(profile);
    struct packer packer =
        packer_begin(out, encoder_new(profile), run.began_earlier ? run.baseline_ns : 0);
    packer_end(&packer, false);
    errno = packer.failure;
    return !packer.failure;
}

const struct format pytop_format = {
    .name = "pytop",
    .extension = ".pytop",
    .help = "a recording, for --open and --diff",
    .write = recording_write,
    .streamed = true,
};
