/* Pyroscope's push API, over the Connect protocol: a series of labels and a pprof file for each
 * sample type. */
#include <ctype.h>
#include <stdlib.h>

#include "base/environment.h"
#include "push/dictionary.h"
#include "push/identity.h"
#include "push/limits.h"
#include "push/message.h"
#include "push/pprof.pb-c.h"
#include "push/protocol.h"
#include "push/pyroscope.pb-c.h"

#define MAPPING_ID 1

/* Names are as in Prometheus, and those that start with two underscores are the store's. */
static struct pairs labels_of(const struct pairs *attributes)
{
    struct pairs labels = {0};
    for (size_t i = 0; i < attributes->all.count; i++) {
        const struct pair *pair = &attributes->all.items[i];
        char *name = alloc_format("key%s", strcmp(pair->key, KEY_HOST) ? pair->key : "hostname");
        char *plain = name + strlen("key");
        for (char *at = plain; *at; at++)
            *at = isalnum((uint8_t)*at) ? *at : '_';
        bool is_valid = !isdigit((uint8_t)*plain) && strncmp(plain, "__", 2) != 0;
        pairs_set(&labels, is_valid ? plain : name, pair->value);
        free(name);
    }
    return labels;
}

static bool check(const struct pairs *attributes, struct error *error)
{
    size_t count = attributes->all.count - (pairs_find(attributes, KEY_SERVICE) != NULL) -
                   (pairs_find(attributes, KEY_HOST) != NULL);
    return count <= LIMIT_OWN_LABELS ||
           error_set(error,
                     "Pyroscope has room for %d labels, and --push-label and "
                     "OTEL_RESOURCE_ATTRIBUTES give %zu; leave some out",
                     LIMIT_OWN_LABELS, count);
}

static Pprof__ValueType *new_type(struct arena *arena, struct dictionary *dictionary,
                                  const char *name, const char *unit)
{
    Pprof__ValueType *type = message_new(arena, &pprof__value_type__descriptor);
    type->type = dictionary_string(dictionary, name);
    type->unit = dictionary_string(dictionary, unit);
    return type;
}

static void add_samples(struct arena *arena, Pprof__Profile *profile, struct dictionary *dictionary,
                        const struct series *series)
{
    struct samples samples = dictionary_samples(dictionary, series);
    arena_keep(arena, samples.all.items);
    profile->n_samples = samples.all.count;
    profile->samples = message_new_list(arena, &pprof__sample__descriptor, samples.all.count);
    for (size_t i = 0; i < samples.all.count; i++) {
        struct sample *from = &samples.all.items[i];
        struct span stack = pool_at(&dictionary->stacks, from->stack);
        Pprof__Sample *sample = profile->samples[i];
        sample->n_locations = stack.size / sizeof(uint32_t);
        sample->locations = (uint32_t *)stack.data;
        sample->n_values = 1;
        sample->values = &from->value;
        sample->n_labels = from->label_count;
        sample->labels = message_new_list(arena, &pprof__label__descriptor, from->label_count);
        for (size_t at = 0; at < from->label_count; at++) {
            const struct label_entry *label =
                (const void *)pool_at(&dictionary->labels, from->labels[at]).data;
            sample->labels[at]->key = label->key;
            sample->labels[at]->value = label->value;
        }
    }
}

/* pprof has no entry 0 but for the strings. */
static void add_code(struct arena *arena, Pprof__Profile *profile,
                     const struct dictionary *dictionary)
{
    /* One mapping that has its symbols, so that the store looks for no binary. */
    Pprof__Mapping *mapping = profile->mapping = message_new(arena, &pprof__mapping__descriptor);
    mapping->id = MAPPING_ID;
    mapping->has_functions = mapping->has_filenames = mapping->has_line_numbers = true;
    profile->n_locations = pool_count(&dictionary->locations) - 1;
    profile->locations =
        message_new_list(arena, &pprof__location__descriptor, profile->n_locations);
    Pprof__Line **lines = message_new_list(arena, &pprof__line__descriptor, profile->n_locations);
    for (uint32_t id = 1; id <= profile->n_locations; id++) {
        const struct location_entry *from = (const void *)pool_at(&dictionary->locations, id).data;
        Pprof__Location *location = profile->locations[id - 1];
        location->id = id;
        location->mapping = MAPPING_ID;
        location->line = lines[id - 1];
        location->line->function = from->function;
        location->line->number = from->line;
    }
    profile->n_functions = pool_count(&dictionary->functions) - 1;
    profile->functions =
        message_new_list(arena, &pprof__function__descriptor, profile->n_functions);
    for (uint32_t id = 1; id <= profile->n_functions; id++) {
        const struct function_entry *from = (const void *)pool_at(&dictionary->functions, id).data;
        *profile->functions[id - 1] = (Pprof__Function){profile->functions[id - 1]->base, id,
                                                        from->name, from->file, from->first_line};
    }
    profile->n_strings = pool_count(&dictionary->strings);
    profile->strings = message_strings(arena, &dictionary->strings);
}

static size_t write_pprof(const struct batch *batch, const struct series *series,
                          struct buffer *out)
{
    struct arena arena = {0};
    struct dictionary dictionary = {.profile = batch->profile, .label_keys = batch->label_keys};
    Pprof__Profile profile = PPROF__PROFILE__INIT;
    profile.time_nanos = batch->start_ns;
    profile.duration_nanos = batch->end_ns - batch->start_ns;
    profile.sample_type = new_type(&arena, &dictionary, series->type->name, series->type->unit);
    profile.period_type = new_type(&arena, &dictionary, series->type->period, series->type->unit);
    /* Values are already in their units. */
    profile.period = 1;
    add_samples(&arena, &profile, &dictionary, series);
    add_code(&arena, &profile, &dictionary);
    size_t size = message_gzip(&profile.base, out);
    dictionary_free(&dictionary);
    arena_free(&arena);
    return size;
}

static size_t fill_series(struct arena *arena, Pyroscope__Series *out, const struct batch *batch,
                          const struct series *series)
{
    struct pairs labels = labels_of(batch->attributes);
    pairs_set(&labels, "__name__", series->type->family);
    /* Or the store would take allocated bytes for running totals, and subtract each from the next.
     */
    pairs_set(&labels, "__delta__", "false");
    struct buffer file = {0};
    size_t size = write_pprof(batch, series, &file);
    out->n_labels = labels.all.count;
    out->labels = message_new_list(arena, &pyroscope__label__descriptor, out->n_labels);
    for (size_t i = 0; i < out->n_labels; i++) {
        out->labels[i]->name = arena_keep(arena, labels.all.items[i].key);
        out->labels[i]->value = arena_keep(arena, labels.all.items[i].value);
        size += strlen(out->labels[i]->name) + strlen(out->labels[i]->value);
    }
    free(labels.all.items);
    out->upload = message_new(arena, &pyroscope__upload__descriptor);
    out->upload->gzipped_pprof =
        (ProtobufCBinaryData){buffer_span(&file).size, arena_keep(arena, file.storage)};
    return size;
}

static size_t encode(const struct batch *batch, struct buffer *body)
{
    struct arena arena = {0};
    Pyroscope__Request request = PYROSCOPE__REQUEST__INIT;
    request.n_series = batch->count;
    request.series = message_new_list(&arena, &pyroscope__series__descriptor, batch->count);
    size_t size = 0;
    for (size_t i = 0; i < batch->count; i++)
        size += fill_series(&arena, request.series[i], batch, &batch->series[i]);
    message_pack(&request.base, body);
    arena_free(&arena);
    return size;
}

/* As Grafana's own agent does. 501 is Connect's "unimplemented". */
static bool retries(long status)
{
    return status == 408 || status == 429 || (status >= 500 && status != 501);
}

const struct protocol pyroscope_protocol = {
    .name = "Pyroscope",
    .option = "--push-pyroscope",
    .variable = ENV_PUSH_PYROSCOPE,
    .path = "/push.v1.PusherService/Push",
    .header_variables = {ENV_PUSH_PYROSCOPE_HEADERS},
    .headers = {"Content-Type: application/proto", "Connect-Protocol-Version: 1"},
    .check = check,
    .encode = encode,
    .retries = retries,
};
