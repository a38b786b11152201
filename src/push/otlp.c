/* OpenTelemetry's profiles, over HTTP: one resource, with a profile for each sample type. */
#include <stdlib.h>
#include <sys/random.h>

#include "base/environment.h"
#include "cli/version.h"
#include "push/dictionary.h"
#include "push/message.h"
#include "push/otlp.pb-c.h"
#include "push/protocol.h"

#define PROFILE_ID_SIZE 16

static Otlp__Value *new_value(struct arena *arena, const char *text)
{
    Otlp__Value *value = message_new(arena, &otlp__value__descriptor);
    value->text = (char *)text;
    return value;
}

static Otlp__Resource *new_resource(struct arena *arena, const struct pairs *attributes)
{
    Otlp__Resource *resource = message_new(arena, &otlp__resource__descriptor);
    resource->n_attributes = attributes->all.count;
    resource->attributes =
        message_new_list(arena, &otlp__key_value__descriptor, resource->n_attributes);
    for (size_t i = 0; i < resource->n_attributes; i++) {
        resource->attributes[i]->key = attributes->all.items[i].key;
        resource->attributes[i]->value = new_value(arena, attributes->all.items[i].value);
    }
    return resource;
}

static void fill_profile(struct arena *arena, Otlp__Profile *profile, struct dictionary *dictionary,
                         const struct series *series)
{
    Otlp__ValueType **types = message_new_list(arena, &otlp__value_type__descriptor, 2);
    types[0]->type = dictionary_string(dictionary, series->type->name);
    types[1]->type = dictionary_string(dictionary, series->type->period);
    types[0]->unit = types[1]->unit = dictionary_string(dictionary, series->type->unit);
    profile->sample_type = types[0];
    profile->period_type = types[1];
    profile->period = 1;
    /* By this a receiver can tell a retry of what it already has. It is optional. */
    profile->id.data = arena_keep(arena, alloc_zeroed(PROFILE_ID_SIZE, 1));
    if (getrandom(profile->id.data, PROFILE_ID_SIZE, GRND_NONBLOCK) == PROFILE_ID_SIZE)
        profile->id.len = PROFILE_ID_SIZE;

    struct samples samples = dictionary_samples(dictionary, series);
    struct sample *from = arena_keep(arena, samples.all.items);
    profile->n_samples = samples.all.count;
    profile->samples = message_new_list(arena, &otlp__sample__descriptor, profile->n_samples);
    for (size_t i = 0; i < profile->n_samples; i++) {
        Otlp__Sample *sample = profile->samples[i];
        sample->stack = from[i].stack;
        sample->n_attributes = from[i].label_count;
        sample->attributes = from[i].labels;
        sample->n_values = 1;
        sample->values = &from[i].value;
    }
}

static void add_code(struct arena *arena, Otlp__Dictionary *out, const struct dictionary *from)
{
    out->n_stacks = pool_count(&from->stacks);
    out->stacks = message_new_list(arena, &otlp__stack__descriptor, out->n_stacks);
    for (uint32_t id = 1; id < out->n_stacks; id++) {
        struct span stack = pool_at(&from->stacks, id);
        out->stacks[id]->n_locations = stack.size / sizeof(uint32_t);
        out->stacks[id]->locations = (uint32_t *)stack.data;
    }
    out->n_locations = pool_count(&from->locations);
    out->locations = message_new_list(arena, &otlp__location__descriptor, out->n_locations);
    Otlp__Line **lines = message_new_list(arena, &otlp__line__descriptor, out->n_locations);
    for (uint32_t id = 1; id < out->n_locations; id++) {
        const struct location_entry *location = (const void *)pool_at(&from->locations, id).data;
        lines[id]->function = location->function;
        lines[id]->number = location->line;
        out->locations[id]->line = lines[id];
    }
    out->n_functions = pool_count(&from->functions);
    out->functions = message_new_list(arena, &otlp__function__descriptor, out->n_functions);
    for (uint32_t id = 1; id < out->n_functions; id++) {
        const struct function_entry *function = (const void *)pool_at(&from->functions, id).data;
        out->functions[id]->name = function->name;
        out->functions[id]->file = function->file;
        out->functions[id]->first_line = function->first_line;
    }
}

static Otlp__Dictionary *new_dictionary(struct arena *arena, const struct dictionary *from)
{
    Otlp__Dictionary *out = message_new(arena, &otlp__dictionary__descriptor);
    out->mapping = out->link = message_new(arena, &otlp__empty__descriptor);
    out->n_strings = pool_count(&from->strings);
    out->strings = message_strings(arena, &from->strings);
    out->n_attributes = pool_count(&from->labels);
    out->attributes = message_new_list(arena, &otlp__attribute__descriptor, out->n_attributes);
    for (uint32_t id = 1; id < out->n_attributes; id++) {
        const struct label_entry *label = (const void *)pool_at(&from->labels, id).data;
        out->attributes[id]->key = label->key;
        out->attributes[id]->value = new_value(arena, out->strings[label->value]);
    }
    add_code(arena, out, from);
    return out;
}

static size_t encode(const struct batch *batch, struct buffer *body)
{
    struct arena arena = {0};
    struct dictionary dictionary = {.profile = batch->profile, .label_keys = batch->label_keys};
    Otlp__ScopeProfiles scope = OTLP__SCOPE_PROFILES__INIT;
    scope.scope = message_new(&arena, &otlp__scope__descriptor);
    scope.scope->name = "pytop";
    scope.scope->version = PYTOP_VERSION;
    scope.n_profiles = batch->count;
    scope.profiles = message_new_list(&arena, &otlp__profile__descriptor, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        scope.profiles[i]->time_unix_nano = (uint64_t)batch->start_ns;
        scope.profiles[i]->duration_nano = (uint64_t)(batch->end_ns - batch->start_ns);
        fill_profile(&arena, scope.profiles[i], &dictionary, &batch->series[i]);
    }
    Otlp__Request request = OTLP__REQUEST__INIT;
    request.resource_profiles = message_new(&arena, &otlp__resource_profiles__descriptor);
    request.resource_profiles->resource = new_resource(&arena, batch->attributes);
    request.resource_profiles->scope_profiles = &scope;
    request.dictionary = new_dictionary(&arena, &dictionary);
    size_t size = message_gzip(&request.base, body);
    dictionary_free(&dictionary);
    arena_free(&arena);
    return size;
}

static bool retries(long status)
{
    return status == 429 || status == 502 || status == 503 || status == 504;
}

static char *read_reply(struct span body, bool succeeded, int64_t *rejected)
{
    ProtobufCMessage *reply = protobuf_c_message_unpack(succeeded ? &otlp__response__descriptor
                                                                  : &otlp__status__descriptor,
                                                        NULL, body.size, body.data);
    if (!reply)
        return NULL;
    const Otlp__PartialSuccess *partial =
        succeeded ? ((Otlp__Response *)reply)->partial_success : NULL;
    const char *text = partial     ? partial->message
                       : succeeded ? ""
                                   : ((Otlp__Status *)reply)->message;
    char *copy = *text ? alloc_text(span_of(text)) : NULL;
    if (partial && partial->rejected_profiles > 0)
        *rejected = partial->rejected_profiles;
    protobuf_c_message_free_unpacked(reply, NULL);
    return copy;
}

const struct protocol otlp_protocol = {
    .name = "OTLP",
    .option = "--push-otlp",
    .variable = ENV_PUSH_OTLP,
    .path = "/v1development/profiles",
    .header_variables = {"OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_PROFILES_HEADERS"},
    .headers = {"Content-Type: application/x-protobuf", "Content-Encoding: gzip"},
    .encode = encode,
    .retries = retries,
    .read_reply = read_reply,
};
