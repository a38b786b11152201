#include "sampler/stack/names.h"

#include "base/hash.h"

struct span names_text(const struct names *names, uint32_t string)
{
    uint32_t start = names->string_ends[string - 1];
    return (struct span){names->string_bytes + start, names->string_ends[string] - start};
}

uint32_t names_string(struct names *names, struct span text)
{
    size_t way = hash_span(text) % COUNT_OF(names->string_index);
    for (; names->string_index[way]; way = (way + 1) % COUNT_OF(names->string_index))
        if (span_equal(names_text(names, names->string_index[way]), text))
            return names->string_index[way];
    uint32_t start = names->string_ends[names->string_count];
    if (names->string_count + 1 == MAX_STRINGS || text.size > STRING_BYTES - start)
        return 0;
    memcpy(names->string_bytes + start, text.data, text.size);
    names->string_ends[++names->string_count] = start + text.size;
    names->string_index[way] = names->string_count;
    return names->string_count;
}

uint32_t names_frame(struct names *names, struct frame frame)
{
    if (!frame.file || !frame.function)
        return 0;
    uint64_t hash = hash_word(hash_word((uint64_t)frame.file << 32 | frame.function) + frame.line);
    size_t way = hash % COUNT_OF(names->frame_index);
    for (; names->frame_index[way]; way = (way + 1) % COUNT_OF(names->frame_index))
        if (memcmp(&names->frames[names->frame_index[way]], &frame, sizeof frame) == 0)
            return names->frame_index[way];
    if (names->frame_count + 1 == MAX_FRAMES)
        return 0;
    names->frames[++names->frame_count] = frame;
    names->frame_index[way] = names->frame_count;
    return names->frame_count;
}

uint32_t names_marker(struct names *names, const char *marker)
{
    uint32_t name = names_string(names, span_of(marker));
    return names_frame(names, (struct frame){.kind = FRAME_MARKER, .file = name, .function = name});
}
