#include "sampler/stack/names.h"

#include "base/hash.h"
#include "sampler/stack/index_size.h"

struct span names_text(const struct names *names, uint32_t string)
{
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

uint32_t names_string(struct names *names, struct span text)
{
    uint16_t *way = string_way(names, text);
    if (*way)
        return *way;
    uint32_t start = names->string_ends[names->string_count];
    if (names->string_count + 1 == MAX_STRINGS || text.size > STRING_BYTES - start)
        return 0;
    memcpy(names->string_bytes + start, text.data, text.size);
    uint32_t count = *way = ++names->string_count;
    names->string_ends[count] = start + text.size;
    if (index_has_grown(count)) {
        memset(names->string_index, 0, index_size(count) * sizeof *way);
        for (uint32_t id = 1; id <= count; id++)
            *string_way(names, names_text(names, id)) = id;
    }
    return count;
}

static uint32_t *frame_way(struct names *names, struct frame frame)
{
    uint64_t hash = hash_span((struct span){(const uint8_t *)&frame, sizeof frame});
    size_t mask = index_size(names->frame_count) - 1, way = hash & mask;
    while (names->frame_index[way] &&
           memcmp(&names->frames[names->frame_index[way]], &frame, sizeof frame) != 0)
        way = (way + 1) & mask;
    return &names->frame_index[way];
}

uint32_t names_frame(struct names *names, struct frame frame)
{
    if (!frame.file || !frame.function)
        return 0;
    uint32_t *way = frame_way(names, frame);
    if (*way || names->frame_count + 1 == MAX_FRAMES)
        return *way;
    uint32_t count = *way = ++names->frame_count;
    names->frames[count] = frame;
    if (index_has_grown(count)) {
        memset(names->frame_index, 0, index_size(count) * sizeof *way);
        for (uint32_t id = 1; id <= count; id++)
            *frame_way(names, names->frames[id]) = id;
    }
    return count;
}

uint32_t names_marker(struct names *names, const char *marker)
{
    uint32_t name = names_string(names, span_of(marker));
    return names_frame(names, (struct frame){.kind = FRAME_MARKER, .file = name, .function = name});
}
