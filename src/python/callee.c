#include "python/callee.h"

#define FLAG_IMMUTABLE (1u << 8)
#define FLAG_HEAP_TYPE (1u << 9)
#define FLAG_BASE_TYPE (1u << 10)
#define FLAG_READY (1u << 12)
#define FLAG_METACLASS (1u << 31)
#define MAX_BASES 64

static uintptr_t flags_of(struct py_reader *reader, uintptr_t type)
{
    return py_word(reader, type, reader->runtime->at.type_flags);
}

static bool from_class_statement(uintptr_t flags)
{
    return (flags & (FLAG_HEAP_TYPE | FLAG_BASE_TYPE | FLAG_IMMUTABLE)) ==
           (FLAG_HEAP_TYPE | FLAG_BASE_TYPE);
}

/* True for a C type, and for a subclass of one that leaves construction to it. */
static bool constructs_natively(struct py_reader *reader, uintptr_t type)
{
    const struct py_offsets *at = &reader->runtime->at;
    uintptr_t base = type;
    for (int i = 0; i < MAX_BASES && from_class_statement(flags_of(reader, base)); i++)
        base = py_word(reader, base, at->type_base);
    return base != reader->runtime->types[TYPE_OBJECT] &&
           py_word(reader, type, at->type_init) == py_word(reader, base, at->type_init) &&
           py_word(reader, type, at->type_new) == py_word(reader, base, at->type_new);
}

bool py_callee_is_native(struct py_reader *reader, uintptr_t callee)
{
    const uintptr_t *types = reader->runtime->types;
    uintptr_t type = py_type_of(reader, callee);
    if (type == types[TYPE_FUNCTION] || type == types[TYPE_METHOD])
        return false;
    uintptr_t flags = flags_of(reader, type);
    if (flags & FLAG_METACLASS)
        return constructs_natively(reader, callee);
    /* An instance of a Python class has __call__, or stands in for its bound method just now. */
    return flags & FLAG_READY && !from_class_statement(flags);
}

bool py_call_is_native(struct py_reader *reader, const struct py_call_site *site,
                       const uintptr_t *values, size_t count)
{
    for (size_t slot = site ? site->slot : count; slot < count && slot <= site->slot + 1u; slot++)
        if (py_untag(values[slot]))
            return py_callee_is_native(reader, py_untag(values[slot]));
    return false;
}
