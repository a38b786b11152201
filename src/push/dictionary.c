#include "push/dictionary.h"

#include <stdlib.h>

#include "base/text.h"
#include "profile/model/model.h"
#include "push/limits.h"

uint32_t dictionary_string(struct dictionary *dictionary, const char *text)
{
    char *clean = text_clean(span_of(text));
    size_t size = strnlen(clean, LIMIT_TEXT_BYTES);
    /* Not inside a character. */
    while (((uint8_t)clean[size] & 0xc0) == 0x80)
        size--;
    clean[size] = '\0';
    uint32_t id = pool_intern(&dictionary->strings, clean, size ? size + 1 : 0);
    free(clean);
    return id;
}

static uint32_t string_of_name(struct dictionary *dictionary, uint32_t name)
{
    uint32_t id = (uint32_t)map_get(&dictionary->by_name, name);
    if (!id) {
        id = dictionary_string(dictionary, code_text(&dictionary->profile->code, name));
        map_set(&dictionary->by_name, name, id);
    }
    return id;
}

static uint32_t add_location(struct dictionary *dictionary, struct function_entry function,
                             uint32_t line)
{
    struct location_entry location = {
        pool_intern(&dictionary->functions, &function, sizeof function), line};
    return pool_intern(&dictionary->locations, &location, sizeof location);
}

static uint32_t add_frame(struct dictionary *dictionary, const struct frame *frame)
{
    uint32_t name = string_of_name(dictionary, frame->key.function_name);
    if (!frame->label) {
        uint32_t file = string_of_name(dictionary, frame->key.file_name);
        return add_location(dictionary, (struct function_entry){name, file, frame->key.first_line},
                            frame->key.number);
    }
    const char *key = dictionary->label_keys[series_sent_kind(dictionary->profile, frame->label)];
    struct label_entry label = {dictionary_string(dictionary, key), name};
    return pool_intern(&dictionary->labels, &label, sizeof label);
}

static uint32_t entry_of_frame(struct dictionary *dictionary, uint32_t frame)
{
    uint32_t id = (uint32_t)map_get(&dictionary->by_frame, frame);
    if (!id) {
        id = add_frame(dictionary, &dictionary->profile->code.frames.items[frame]);
        map_set(&dictionary->by_frame, frame, id);
    }
    return id;
}

struct trace {
    ARRAY(uint32_t) locations;
};

/* A key has one value, so each kind gives its innermost label. `trace` is scratch space. */
static struct sample describe(struct dictionary *dictionary, uint32_t stack, struct trace *trace)
{
    const struct profile *profile = dictionary->profile;
    uint32_t labels[SENT_KIND_COUNT] = {0};
    trace->locations.count = 0;
    for (; stack; stack = model_stack(profile, stack)->parent) {
        uint32_t frame = model_stack(profile, stack)->frame;
        uint32_t label = model_frame(profile, stack)->label;
        int kind = series_sent_kind(profile, label);
        if (!label)
            ARRAY_PUSH(trace->locations, entry_of_frame(dictionary, frame));
        else if (kind >= 0 && !labels[kind])
            labels[kind] = entry_of_frame(dictionary, frame);
    }
    if (!trace->locations.count) {
        uint32_t marker = dictionary_string(dictionary, MARKER_OMITTED);
        ARRAY_PUSH(trace->locations,
                   add_location(dictionary, (struct function_entry){marker, marker, 0}, 0));
    }
    struct sample sample = {.stack = pool_intern(&dictionary->stacks, trace->locations.items,
                                                 trace->locations.count * sizeof(uint32_t))};
    for (size_t i = 0; i < SENT_KIND_COUNT; i++)
        if (labels[i])
            sample.labels[sample.label_count++] = labels[i];
    return sample;
}

struct samples dictionary_samples(struct dictionary *dictionary, const struct series *series)
{
    struct samples samples = {0};
    ARRAY_RESERVE(samples.all, series->values.count);
    struct trace trace = {0};
    /* Stacks can differ only in what is not sent. */
    struct pool seen = {0};
    for (size_t i = 0; i < series->values.count; i++) {
        struct sample sample = describe(dictionary, series->values.items[i].stack, &trace);
        uint32_t id = pool_intern(&seen, &sample, offsetof(struct sample, labels[SENT_KIND_COUNT]));
        if (id > samples.all.count)
            samples.all.items[samples.all.count++] = sample;
        number_grow(&samples.all.items[id - 1].value, series->values.items[i].value);
    }
    pool_free(&seen);
    free(trace.locations.items);
    return samples;
}

void dictionary_free(struct dictionary *dictionary)
{
    struct pool *pools[] = {&dictionary->strings, &dictionary->functions, &dictionary->locations,
                            &dictionary->stacks, &dictionary->labels};
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        pool_free(pools[i]);
    map_free(&dictionary->by_frame);
    map_free(&dictionary->by_name);
}
