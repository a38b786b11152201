/* Nothing marks a block as an object, and a list's items or a string's text can look like a header.
 * So the word in the type's place must be a type, and that type must agree with the object's place
 * in the block and with the block's size. */
#include "python/block_type.h"

#include "python/object.h"

#define WORD sizeof(uintptr_t)
/* The collector's links and the managed dict and weak references each take this before an object.
 */
#define PREFIX (2 * WORD)

#define FLAG_INLINE_VALUES (1u << 2)
#define FLAG_MANAGED_WEAKREF (1u << 3)
#define FLAG_MANAGED_DICT (1u << 4)
#define FLAG_READY (1u << 12)
#define FLAG_HAVE_GC (1u << 14)
#define FLAG_TYPE_SUBCLASS (1u << 31)

/* Counts between these are more likely addresses in an executable that is not relocated. */
#define MOST_REFERENCES (1u << 22)
#define LEAST_IMMORTAL (1u << 30)
/* In a free-threaded build, after the owner's id, the flags and the lock. */
#define LOCAL_COUNT_OFFSET 12
#define SHARED_COUNT_OFFSET 16

/* The debug hooks put a size, a letter for the domain and guard bytes before, and a word after. */
#define DEBUG_MARK(domain) (UINT64_C(0xfdfdfdfdfdfdfd00) | (domain))
#define DEBUG_PADDING (3 * WORD)
#define PYMALLOC_LIMIT 512

/* The count is 0 in an object that is being freed or waits on a free list. */
static bool is_referenced(struct py_reader *reader, uintptr_t object)
{
    if (reader->runtime->layout->free_threaded)
        return py_int(reader, object, LOCAL_COUNT_OFFSET) ||
               (intptr_t)py_word(reader, object, SHARED_COUNT_OFFSET) >> 2 > 0;
    uint64_t word = py_word(reader, object, 0);
    uint32_t count = (uint32_t)word;
    /* From 3.14 the top 16 bits are flags. */
    return count && !(uint16_t)(word >> 32) && (count < MOST_REFERENCES || count >= LEAST_IMMORTAL);
}

static uintptr_t flags_of(struct py_reader *reader, uintptr_t type)
{
    return type % WORD ? 0 : py_word(reader, type, reader->runtime->at.type_flags);
}

static bool is_type(struct py_reader *reader, uintptr_t type)
{
    uintptr_t type_type = py_type_of(reader, reader->runtime->types[TYPE_OBJECT]);
    uintptr_t meta = py_type_of(reader, type);
    if (!(flags_of(reader, type) & FLAG_READY) || !(flags_of(reader, meta) & FLAG_TYPE_SUBCLASS))
        return false;
    /* A metaclass can have one of its own. */
    for (int step = 0; step < 4 && meta != type_type; step++)
        meta = py_type_of(reader, meta);
    return meta == type_type;
}

static size_t prefix_of(const struct py_layout *layout, uintptr_t flags)
{
    uintptr_t managed = layout->minor >= 12   ? FLAG_MANAGED_DICT | FLAG_MANAGED_WEAKREF
                        : layout->minor == 11 ? FLAG_MANAGED_DICT
                                              : 0;
    return (flags & FLAG_HAVE_GC && !layout->free_threaded ? PREFIX : 0) +
           (flags & managed ? PREFIX : 0);
}

static bool fits(struct py_reader *reader, uintptr_t type, size_t size)
{
    const struct py_runtime *runtime = reader->runtime;
    /* A compact string is shorter than its type says. */
    if (type == runtime->types[TYPE_TEXT])
        return size > (size_t)runtime->at.text_ascii_data;
    size_t basic = py_word(reader, type, runtime->at.type_size);
    bool varies = py_word(reader, type, runtime->at.type_size + (int32_t)WORD) ||
                  (runtime->layout->minor >= 13 && flags_of(reader, type) & FLAG_INLINE_VALUES);
    /* A datetime without a zone leaves out its last word. */
    return size + WORD >= basic && (varies || size <= basic + PREFIX);
}

size_t py_block_type(struct py_reader *reader, uintptr_t block, size_t *size, uint8_t *name,
                     size_t capacity)
{
    const struct py_runtime *runtime = reader->runtime;
    /* What pymalloc passes on is padded twice. Only a large request was measured after that. */
    if (py_word(reader, block, WORD) == DEBUG_MARK('r')) {
        block += PREFIX;
        *size -= *size > PYMALLOC_LIMIT + DEBUG_PADDING ? DEBUG_PADDING : 0;
    }
    if (*size > DEBUG_PADDING && py_word(reader, block, WORD) == DEBUG_MARK('o')) {
        block += PREFIX;
        *size -= DEBUG_PADDING;
    }
    size_t header = (size_t)runtime->at.object_type + WORD;
    for (size_t prefix = 0; prefix <= 2 * PREFIX && prefix + header <= *size; prefix += PREFIX) {
        uintptr_t object = block + prefix, type = py_type_of(reader, object);
        if (is_referenced(reader, object) && is_type(reader, type) &&
            prefix_of(runtime->layout, flags_of(reader, type)) == prefix &&
            fits(reader, type, *size - prefix))
            return py_type_name(reader, type, name, capacity);
    }
    return 0;
}
