#include "sampler/thread/names.h"

#include <assert.h>

#include "base/hash.h"
#include "sampler/thread/index_size.h"

_Static_assert(sizeof(struct frame) == 2 * sizeof(uint64_t), "frames are hashed as two words");

struct span names_text(const struct names *names, uint32_t string)
{
    assert(string >= 1 && string <= names->string_count);
    uint32_t start = names->string_ends[string - 1];
    return (struct span){names->string_bytes + start, names->string_ends[string] - start};
}

static uint16_t *string_way(struct names *names, struct span text)
{
    size_t mask = index_size(names->string_count) - 1, way = hash_span(text) & mask;
    while (names->string_index[way] &&
           !span_equal(names_text(names, names->string_index[way]), text))
        way = (way + 1) & mask;
    return &names->string_index[way];
}

static void index_strings(struct names *names)
{
    memset(names->string_index, 0, index_size(names->string_count) * sizeof *names->string_index);
    for (uint32_t id = 1; id <= names->string_count; id++)
        *string_way(names, names_text(names, id)) = id;
}

uint16_t names_string(struct names *names, struct span text)
{
    uint16_t *way = string_way(names, text);
    if (*way)
        return *way;
    uint32_t start = names->string_ends[names->string_count];
    if (names->string_count + 1 == MAX_STRINGS || text.size > STRING_BYTES - start)
        return 0;
    memcpy(names->string_bytes + start, text.data, text.size);
    uint16_t id = *way = ++names->string_count;
    names->string_ends[id] = start + text.size;
    if (index_has_grown(id))
        index_strings(names);
    return id;
}

static uint16_t *frame_way(struct names *names, struct frame frame)
{
    uint64_t words[2];
    memcpy(words, &frame, sizeof words);
    size_t mask = index_size(names->frame_count) - 1;
    size_t way = hash_word(hash_word(words[0]) + words[1]) & mask;
    while (names->frame_index[way] &&
           memcmp(&names->frames[names->frame_index[way]], &frame, sizeof frame) != 0)
        way = (way + 1) & mask;
    return &names->frame_index[way];
}

static void index_frames(struct names *names)
{
    memset(names->frame_index, 0, index_size(names->frame_count) * sizeof *names->frame_index);
    for (uint32_t id = 1; id <= names->frame_count; id++)
        *frame_way(names, names->frames[id]) = id;
}

uint16_t names_frame(struct names *names, struct frame frame)
{
    if (!frame.file || !frame.function)
        return 0;
    uint16_t *way = frame_way(names, frame);
    if (*way || names->frame_count + 1 == MAX_FRAMES)
        return *way;
    uint16_t id = *way = ++names->frame_count;
    names->frames[id] = frame;
    if (index_has_grown(id))
        index_frames(names);
    return id;
}

uint16_t names_marker(struct names *names, const char *marker)
{
    uint16_t name = names_string(names, span_of(marker));
    return names_frame(names, (struct frame){.kind = FRAME_MARKER, .file = name, .function = name});
}

void names_unmark(struct names *names)
{
    memset(names->kept_strings, 0, (names->string_count + 1) * sizeof *names->kept_strings);
    memset(names->kept_frames, 0, (names->frame_count + 1) * sizeof *names->kept_frames);
}

void names_keep(struct names *names, uint32_t frame)
{
    if (!frame)
        return;
    const struct frame *kept = &names->frames[frame];
    names->kept_frames[frame] = 1;
    names->kept_strings[kept->file] = names->kept_strings[kept->function] = 1;
    names->kept_strings[kept->evidence] = kept->evidence;
}

static void sweep_strings(struct names *names)
{
    uint32_t count = 0, start = 0;
    for (uint32_t id = 1; id <= names->string_count; id++) {
        uint32_t end = names->string_ends[id], to = names->string_ends[count];
        if (names->kept_strings[id]) {
            memmove(names->string_bytes + to, names->string_bytes + start, end - start);
            names->kept_strings[id] = ++count;
            names->string_ends[count] = to + end - start;
        }
        start = end;
    }
    names->string_count = count;
    index_strings(names);
}

void names_sweep(struct names *names)
{
    sweep_strings(names);
    uint32_t count = 0;
    for (uint32_t id = 1; id <= names->frame_count; id++) {
        if (!names->kept_frames[id])
            continue;
        struct frame frame = names->frames[id];
        frame.file = names->kept_strings[frame.file];
        frame.function = names->kept_strings[frame.function];
        frame.evidence = names->kept_strings[frame.evidence];
        names->kept_frames[id] = ++count;
        names->frames[count] = frame;
    }
    names->frame_count = count;
    index_frames(names);
    names->generation++;
}
