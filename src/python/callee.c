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

static uintptr_t native_base(struct py_reader *reader, uintptr_t type)
{
    for (int i = 0; i < MAX_BASES && from_class_statement(flags_of(reader, type)); i++)
        type = py_word(reader, type, reader->runtime->at.type_base);
    return type;
}

static bool inherits(struct py_reader *reader, uintptr_t type, uintptr_t base, int32_t slot)
{
    return py_word(reader, type, slot) == py_word(reader, base, slot);
}

/* True for a C type, and for a subclass of one that leaves construction to it. */
static bool constructs_natively(struct py_reader *reader, uintptr_t type)
{
    const struct py_offsets *at = &reader->runtime->at;
    uintptr_t base = native_base(reader, type);
    return base != reader->runtime->types[TYPE_OBJECT] &&
           inherits(reader, type, base, at->type_init) &&
           inherits(reader, type, base, at->type_new);
}

/* For an instance of a Python class: true if that leaves calls to a C type, as numba's functions
 * do. Otherwise it has __call__, or the instance stands in for its bound method just now. */
static bool is_called_natively(struct py_reader *reader, uintptr_t type)
{
    int32_t call = reader->runtime->at.type_call;
    return py_word(reader, type, call) && inherits(reader, type, native_base(reader, type), call);
}

/* The callee may have been freed since the sample. Whatever has taken its place seldom has a type
 * that can be called, and then the site keeps its last verdict. */
static void identify(struct py_reader *reader, struct py_call_site *site, uintptr_t callee)
{
    const uintptr_t *types = reader->runtime->types;
    uintptr_t type = py_type_of(reader, callee);
    if (type == types[TYPE_FUNCTION] || type == types[TYPE_METHOD]) {
        site->called_python = true;
        return;
    }
    if (type && type == site->native_type) {
        site->called_python = false;
        return;
    }
    uintptr_t flags = flags_of(reader, type);
    if (flags > UINT32_MAX || !(flags_of(reader, py_type_of(reader, type)) & FLAG_METACLASS))
        return;
    if (flags & FLAG_METACLASS)
        site->called_python = !constructs_natively(reader, callee);
    else if (from_class_statement(flags))
        site->called_python = !is_called_natively(reader, type);
    else if (flags & FLAG_READY && py_word(reader, type, reader->runtime->at.type_call)) {
        site->called_python = false;
        site->native_type = flags & FLAG_HEAP_TYPE ? 0 : type;
    }
}

bool py_call_is_native(struct py_reader *reader, struct py_call_site *site, const uintptr_t *values,
                       size_t count)
{
    for (size_t slot = site ? site->slot : count; slot < count && slot <= site->slot + 1u; slot++)
        if (py_untag(values[slot])) {
            identify(reader, site, py_untag(values[slot]));
            return !site->called_python;
        }
    return false;
}
