#include <inttypes.h>
#include <stdlib.h>

#include "profile/model/model.h"
#include "report/format.h"
#include "report/json.h"
#include "report/weights.h"

static void write_frames(FILE *out, const struct profile *profile)
{
    for (uint32_t frame = 1; frame < profile->code.frames.count; frame++) {
        struct place place = code_frame_place(&profile->code, frame);
        char *name = weights_frame_name(&place);
        json_t *object = json_pack("{so so}", "name", json_from_bytes(span_of(name)), "file",
                                   json_from_bytes(span_of(place.file)));
        free(name);
        if (place.line)
            json_object_set_new(object, "line", json_integer(place.line));
        fputs(frame > 1 ? ",\n" : "\n", out);
        json_put(out, object);
    }
}

static void write_samples(FILE *out, const struct profile *profile, const int64_t *weights)
{
    struct frame_path path = {0};
    const char *separator = "";
    for (uint32_t stack = 1; stack < profile->stacks.all.count; stack++) {
        if (!weights[stack])
            continue;
        weights_trace(&path, profile, stack);
        fprintf(out, "%s\n[", separator);
        for (size_t i = path.frames.count; i--;)
            fprintf(out, "%u%c", path.frames.items[i] - 1, i ? ',' : ']');
        separator = ",";
    }
    free(path.frames.items);
}

static void write_profile(FILE *out, const struct profile *profile, const struct query *query,
                          const struct weight *weight)
{
    int64_t *weights = flame_weigh(profile, query, weight->weight), total = 0;
    fprintf(out, "{\"type\": \"sampled\", \"name\": \"%s\", \"unit\": \"%s\", \"samples\": [",
            weight->title, weight->unit);
    write_samples(out, profile, weights);
    fputs("],\n\"weights\": [", out);
    for (uint32_t stack = 1; stack < profile->stacks.all.count; stack++) {
        if (weights[stack])
            fprintf(out, "%s%" PRId64, total ? "," : "", weights[stack]);
        number_grow(&total, weights[stack]);
    }
    fprintf(out, "],\n\"startValue\": 0, \"endValue\": %" PRId64 "}", total);
    free(weights);
}

/* Written piece by piece: as one tree, a million stacks would take gigabytes. */
static bool write_speedscope(FILE *out, struct profile *profile,
                             const struct report_options *options)
{
    char *command = profile_command_text(profile_run(profile).command);
    fputs("{\"$schema\": \"https://www.speedscope.app/file-format-schema.json\",\n"
          "\"exporter\": \"pytop\", \"activeProfileIndex\": 0, \"name\": ",
          out);
    bool written = json_put(out, json_from_bytes(span_of(command)));
    free(command);
    fputs(",\n\"shared\": {\"frames\": [", out);
    write_frames(out, profile);
    fputs("]},\n\"profiles\": [", out);
    const struct weight *weight;
    for (size_t i = 0; (weight = weights_at(profile, i)); i++) {
        fputs(i ? ",\n" : "\n", out);
        write_profile(out, profile, &options->query, weight);
    }
    fputs("]}\n", out);
    return written;
}

const struct format speedscope_format = {
    .name = "speedscope",
    .extension = ".speedscope.json",
    .help = "stacks for speedscope",
    .write = write_speedscope,
};
