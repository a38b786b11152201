#include "python/regions.h"

#include "python/runtime.h"

#define WORD ((int32_t)sizeof(uintptr_t))
#define MAX_TASK_SIZE (40 * WORD)
/* A context is a trie in which each level takes five bits of a variable's hash. */
#define LEVEL_BITS 5
#define FULL_NODE_SIZE (WORD << LEVEL_BITS)

struct py_regions py_regions_find(struct py_reader *reader)
{
    uintptr_t modules =
        py_word(reader, py_main_interpreter(reader), reader->runtime->at.interp_modules);
    uintptr_t pair =
        py_attribute(reader, py_dict_get(reader, modules, "pytop._regions"), "FOR_AGENT");
    return (struct py_regions){py_tuple_item(reader, pair, 0), py_tuple_item(reader, pair, 1)};
}

static int32_t size_of(struct py_reader *reader, uintptr_t object)
{
    return py_int(reader, py_type_of(reader, object), reader->runtime->at.type_size);
}

/* The C task's struct is in no header. Its own context comes after that of its first callback. */
uintptr_t py_task_context(struct py_reader *reader, struct py_regions regions, uintptr_t task)
{
    int32_t size = size_of(reader, task);
    for (int32_t at = (size < MAX_TASK_SIZE ? size : MAX_TASK_SIZE) - WORD; at > 0; at -= WORD) {
        uintptr_t field = py_word(reader, task, at);
        if (py_type_of(reader, field) == regions.context_type)
            return field;
    }
    return py_attribute(reader, task, "_context");
}

/* A full node is an array of nodes. Any other has a bit for each pair that it holds: a key and its
 * value, or a null and a node. */
static uintptr_t value_in(struct py_reader *reader, uintptr_t node, uintptr_t variable)
{
    int32_t fields = reader->runtime->at.object_count;
    uint64_t wide = py_word(reader, variable, size_of(reader, variable) - WORD);
    uint32_t hash = (uint32_t)(wide ^ wide >> 32);
    for (int shift = 0; node && shift < 32; shift += LEVEL_BITS) {
        int32_t way = (int32_t)(hash >> shift) & ((1 << LEVEL_BITS) - 1);
        if (size_of(reader, node) > FULL_NODE_SIZE) {
            node = py_word(reader, node, fields + way * WORD);
            continue;
        }
        uint32_t bits = (uint32_t)py_int(reader, node, fields + WORD);
        if (!(bits >> way & 1))
            return 0;
        int32_t pair = fields + 2 * WORD * (1 + __builtin_popcount(bits & ((1U << way) - 1)));
        uintptr_t key = py_word(reader, node, pair);
        node = py_word(reader, node, pair + WORD);
        if (key)
            return key == variable ? node : 0;
    }
    return 0;
}

size_t py_regions_read(struct py_reader *reader, struct py_regions regions, uintptr_t context,
                       uintptr_t names[MAX_REGIONS])
{
    if (py_type_of(reader, context) != regions.context_type)
        return 0;
    int32_t fields = reader->runtime->at.object_count;
    uintptr_t root = py_word(reader, py_word(reader, context, fields + WORD), fields);
    /* Each is a name and the region around it. */
    uintptr_t region = value_in(reader, root, regions.variable);
    size_t count = 0;
    for (; count < MAX_REGIONS && (names[count] = py_tuple_item(reader, region, 0)); count++)
        region = py_tuple_item(reader, region, 1);
    return count;
}
