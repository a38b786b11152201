/* pprof's profile.proto, gzipped. Writing it takes only varints and length-prefixed fields. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"
#include "profile/query/scan.h"
#include "report/format.h"
#include "report/weights.h"

#define MAX_WEIGHTS 8

enum profile_field {
    SAMPLE_TYPE = 1,
    SAMPLE = 2,
    MAPPING = 3,
    LOCATION = 4,
    FUNCTION = 5,
    STRING_TABLE = 6,
    TIME_NANOS = 9,
    DURATION_NANOS = 10,
    PERIOD_TYPE = 11,
    PERIOD = 12,
    DEFAULT_SAMPLE_TYPE = 14,
};

struct writer {
    gzFile out;
    /* The errno of the first failure. */
    int failure;
    /* The profile, a message in it, and a field of that. */
    struct buffer top, message, inner;
    uint64_t string_count;
    /* The kinds of label are the strings from this one on. */
    uint64_t first_kind;
};

static void add_varint(struct buffer *buffer, uint64_t value)
{
    uint8_t *start = buffer_reserve(buffer, VARINT_MAX_SIZE);
    buffer_commit(buffer, (size_t)(varint_write(start, value) - start));
}

static void add_number(struct buffer *buffer, unsigned field, uint64_t value)
{
    add_varint(buffer, field << 3);
    add_varint(buffer, value);
}

static void add_bytes(struct buffer *buffer, unsigned field, struct span bytes)
{
    add_varint(buffer, field << 3 | 2);
    add_varint(buffer, bytes.size);
    buffer_append(buffer, bytes);
}

static void move_into(struct buffer *buffer, unsigned field, struct buffer *content)
{
    add_bytes(buffer, field, buffer_span(content));
    buffer_consume(content, buffer_span(content).size);
}

static void drain(struct writer *writer)
{
    struct span plain = buffer_span(&writer->top);
    if (!writer->failure && gzfwrite(plain.data, 1, plain.size, writer->out) != plain.size)
        writer->failure = errno;
    buffer_consume(&writer->top, plain.size);
}

static void end_message(struct writer *writer, enum profile_field field)
{
    move_into(&writer->top, field, &writer->message);
    drain(writer);
}

static uint64_t add_string(struct writer *writer, const char *text)
{
    char *valid = text_clean(span_of(text));
    add_bytes(&writer->top, STRING_TABLE, span_of(valid));
    free(valid);
    return writer->string_count++;
}

static uint64_t write_type(struct writer *writer, enum profile_field field,
                           const struct weight *weight)
{
    uint64_t name = add_string(writer, weight->name);
    add_number(&writer->message, 1, name);
    add_number(&writer->message, 2, add_string(writer, weight->unit));
    end_message(writer, field);
    return name;
}

/* Ids are the profile's own: a name is a string, a frame a location, and a function a function. */
static void write_code(struct writer *writer, const struct code *code)
{
    for (uint32_t name = 0; name < code->names.count; name++)
        add_string(writer, code_text(code, name));
    /* One mapping that has functions, files and lines, so that pprof looks for no binary. */
    static const unsigned set_fields[] = {1, 7, 8, 9};
    for (size_t i = 0; i < COUNT_OF(set_fields); i++)
        add_number(&writer->message, set_fields[i], 1);
    end_message(writer, MAPPING);
    for (uint32_t id = 1; id < code->functions.count; id++) {
        const struct frame_key *key = &code->frames.items[code->functions.items[id]].key;
        add_number(&writer->message, 1, id);
        /* With no system name beside it, pprof does not take "<module>" for a C++ template. */
        add_number(&writer->message, 2, key->function_name);
        add_number(&writer->message, 4, key->file_name);
        add_number(&writer->message, 5, key->first_line);
        end_message(writer, FUNCTION);
    }
    for (uint32_t id = 1; id < code->frames.count; id++) {
        if (code->frames.items[id].label)
            continue;
        add_number(&writer->inner, 1, code->frames.items[id].function);
        add_number(&writer->inner, 2, code->frames.items[id].key.number);
        add_number(&writer->message, 1, id);
        add_number(&writer->message, 2, 1);
        move_into(&writer->message, 4, &writer->inner);
        end_message(writer, LOCATION);
    }
}

/* The format advises one value for a key, so each kind has only its innermost label. */
static void add_labels(struct writer *writer, const struct profile *profile, uint32_t stack)
{
    const struct labels *labels = &profile->labels;
    struct innermost_labels innermost = labels_innermost(labels, model_label_path(profile, stack));
    for (size_t i = 0; i < innermost.count; i++) {
        const struct known_label *label = &labels->all.items[innermost.ids[i]];
        add_number(&writer->inner, 1, writer->first_kind + label->group);
        add_number(&writer->inner, 2, profile->code.frames.items[label->frame].key.function_name);
        move_into(&writer->message, 3, &writer->inner);
    }
}

static void write_samples(struct writer *writer, const struct profile *profile,
                          int64_t *const *weights, size_t count)
{
    struct frame_path path = {0};
    for (uint32_t stack = 1; stack < profile->stacks.all.count; stack++) {
        int64_t any = 0;
        for (size_t i = 0; i < count; i++)
            any |= weights[i][stack];
        if (!any)
            continue;
        weights_trace(&path, profile, stack);
        for (size_t i = 0; i < path.frames.count; i++)
            if (!profile->code.frames.items[path.frames.items[i]].label)
                add_varint(&writer->inner, path.frames.items[i]);
        move_into(&writer->message, 1, &writer->inner);
        for (size_t i = 0; i < count; i++)
            add_varint(&writer->inner, (uint64_t)weights[i][stack]);
        move_into(&writer->message, 2, &writer->inner);
        add_labels(writer, profile, stack);
        end_message(writer, SAMPLE);
    }
    free(path.frames.items);
}

/* Writes to the descriptor of `out`, which must have one and nothing buffered. */
static bool write_pprof(FILE *out, struct profile *profile, const struct report_options *options)
{
    int fd = fcntl(fileno(out), F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return false;
    struct writer writer = {.out = gzdopen(fd, "w")};
    if (!writer.out) {
        close(fd);
        return false;
    }
    write_code(&writer, &profile->code);
    writer.first_kind = writer.string_count;
    for (size_t i = 0; i < profile->labels.groups.count; i++)
        add_string(&writer, profile->labels.groups.items[i].kind);
    int64_t *weights[MAX_WEIGHTS];
    size_t count = 0;
    for (const struct weight *weight; (weight = weights_at(profile, count)); count++) {
        write_type(&writer, SAMPLE_TYPE, weight);
        weights[count] = flame_weigh(profile, &options->query, weight->weight);
    }
    write_samples(&writer, profile, weights, count);
    struct basis basis = scan_start(profile, &options->query).basis;
    uint64_t cpu = write_type(&writer, PERIOD_TYPE, weights_at(profile, 0));
    add_number(&writer.top, DEFAULT_SAMPLE_TYPE, cpu);
    /* Values are already in their units. */
    add_number(&writer.top, PERIOD, 1);
    if (profile->calendar_offset_ns)
        add_number(&writer.top, TIME_NANOS,
                   (uint64_t)(basis.from_ns + profile->calendar_offset_ns));
    add_number(&writer.top, DURATION_NANOS, (uint64_t)(basis.to_ns - basis.from_ns));
    drain(&writer);
    if (gzclose(writer.out) != Z_OK && !writer.failure)
        writer.failure = errno;
    while (count)
        free(weights[--count]);
    buffer_free(&writer.top);
    buffer_free(&writer.message);
    buffer_free(&writer.inner);
    errno = writer.failure;
    return !writer.failure;
}

const struct format pprof_format = {
    .name = "pprof",
    .extension = ".pb.gz",
    .help = "stacks for pprof",
    .write = write_pprof,
};
