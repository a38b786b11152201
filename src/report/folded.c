#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "profile/model/model.h"
#include "report/format.h"
#include "report/weights.h"

static char *label_of(const struct profile *profile, uint32_t frame)
{
    struct place place = code_frame_place(&profile->code, frame);
    char *raw = place.kind == FRAME_MARKER || place.kind == FRAME_LABEL ? weights_frame_name(&place)
                : place.line ? alloc_format("%s (%s:%u)", place.function, place.file, place.line)
                             : alloc_format("%s (%s)", place.function, place.file);
    char *label = text_clean(span_of(raw));
    for (char *separator = label; (separator = strchr(separator, ';'));)
        *separator = ',';
    free(raw);
    return label;
}

/* CPU time in microseconds. */
static bool write_folded(FILE *out, struct profile *profile, const struct report_options *options)
{
    int64_t *weights = flame_weigh(profile, &options->query, FLAME_CPU);
    char **labels = alloc_zeroed(profile->code.frames.count, sizeof *labels);
    struct frame_path path = {0};
    for (uint32_t stack = 1; stack < profile->stacks.all.count; stack++) {
        if (weights[stack] < NS_PER_US)
            continue;
        weights_trace(&path, profile, stack);
        for (size_t i = path.frames.count; i--;) {
            uint32_t frame = path.frames.items[i];
            if (!labels[frame])
                labels[frame] = label_of(profile, frame);
            fprintf(out, "%s%c", labels[frame], i ? ';' : ' ');
        }
        fprintf(out, "%" PRId64 "\n", weights[stack] / NS_PER_US);
    }
    for (size_t i = 0; i < profile->code.frames.count; i++)
        free(labels[i]);
    free(labels);
    free(path.frames.items);
    free(weights);
    return true;
}

const struct format folded_format = {
    .name = "folded",
    .extension = ".folded",
    .help = "collapsed stacks for flamegraph.pl",
    .write = write_folded,
};
