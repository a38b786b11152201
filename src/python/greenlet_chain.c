#include "python/greenlet_chain.h"

#include "base/number.h"

#define WORD ((int32_t)sizeof(uintptr_t))
#define MAX_LENGTH 64
#define MAX_BASES 8
#define PATH_ROOM 512

bool py_greenlet_is_gevent_hub(struct py_reader *reader, uintptr_t object)
{
    const struct py_runtime *runtime = reader->runtime;
    uintptr_t type = py_type_of(reader, object);
    for (int i = 0; type && type != runtime->types[TYPE_OBJECT] && i < MAX_BASES; i++) {
        char name[sizeof "Hub"];
        if (reader->read(reader, py_word(reader, type, runtime->at.type_name), name, sizeof name) &&
            memcmp(name, "Hub", sizeof name) == 0)
            return true;
        type = py_word(reader, type, runtime->at.type_base);
    }
    return false;
}

bool py_greenlet_is_eventlet_code(struct py_reader *reader, uintptr_t code, bool of_hub)
{
    char path[PATH_ROOM];
    uintptr_t file = py_word(reader, code, reader->runtime->at.code_file);
    path[py_text(reader, file, (uint8_t *)path, sizeof path - 1)] = '\0';
    return strstr(path, of_hub ? "/eventlet/hubs/" : "/eventlet/");
}

static size_t read_values(struct py_reader *reader, uintptr_t frame, uintptr_t code,
                          uintptr_t values[MAX_CALL_OBJECTS / 2])
{
    struct py_extent stack = py_frame_values(reader, frame, code);
    size_t count = number_min(stack.size / WORD, MAX_CALL_OBJECTS / 2);
    if (!reader->read(reader, stack.address, values, count * WORD))
        return 0;
    for (size_t i = 0; i < count; i++)
        values[i] = py_untag(values[i]);
    return count;
}

/* Methods in C and in Python have it in the same place. */
static uintptr_t bound_to(struct py_reader *wary, uintptr_t method)
{
    return py_word(wary, method, wary->runtime->at.object_type + 2 * WORD);
}

size_t py_greenlet_call_objects(struct py_reader *wary, uintptr_t frame, uintptr_t code,
                                uintptr_t objects[MAX_CALL_OBJECTS])
{
    size_t count = read_values(wary, frame, code, objects);
    for (size_t i = 0; i < count; i++)
        objects[count + i] = bound_to(wary, objects[i]);
    return 2 * count;
}

/* Stops at the first match, which spares a sample most of the costly reads. */
static bool is_call_on(struct py_greenlet_chain *chain, uintptr_t frame, uintptr_t code,
                       uintptr_t object)
{
    uintptr_t values[MAX_CALL_OBJECTS / 2];
    size_t count = read_values(chain->memory, frame, code, values);
    for (size_t i = 0; i < count; i++)
        if (values[i] == object || bound_to(chain->wary, values[i]) == object)
            return true;
    return false;
}

static bool read_object(struct py_greenlet_chain *chain, uintptr_t object,
                        struct py_greenlet *greenlet)
{
    uintptr_t address = py_greenlet_of(chain->memory, chain->layout, object);
    return py_greenlet_read(chain->memory, chain->layout, address, greenlet);
}

static uintptr_t find_caller(struct py_reader *reader)
{
    struct py_greenlet_chain *chain = (struct py_greenlet_chain *)reader;
    struct py_reader *memory = chain->memory;
    struct py_greenlet *child = &chain->greenlet, parent;
    if (chain->main)
        read_object(chain, py_greenlet_current_object(memory, chain->layout, chain->main), child);
    chain->main = 0;
    if (!child->parent_object || ++chain->length > MAX_LENGTH ||
        py_greenlet_is_gevent_hub(memory, child->parent_object) ||
        !read_object(chain, child->parent_object, &parent) ||
        parent.main_object != child->main_object)
        return 0;
    struct py_frame frame;
    uintptr_t address = py_greenlet_frame(memory, &parent);
    if (!address || !py_frame_read(memory, address, &frame) ||
        !is_call_on(chain, address, frame.code, child->object) ||
        py_greenlet_is_gevent_hub(memory, child->object) ||
        py_greenlet_is_eventlet_code(memory, frame.code, false))
        return 0;
    *child = parent;
    return address;
}

/* No frame lies across the edge of what was saved, since that is the edge of a C frame. */
static bool read_saved(struct py_reader *reader, uintptr_t address, void *out, size_t size)
{
    struct py_greenlet_chain *chain = (struct py_greenlet_chain *)reader;
    struct py_saved_stack saved = chain->greenlet.saved;
    if (address - saved.start < saved.size)
        return chain->wary->read(chain->wary, saved.copy + (address - saved.start), out, size);
    chain->memory->reach = reader->reach;
    bool done = chain->memory->read(chain->memory, address, out, size);
    chain->memory->reach = REACH_FRAMES;
    return done;
}

static void refresh(struct py_reader *reader)
{
    struct py_reader *memory = ((struct py_greenlet_chain *)reader)->memory;
    memory->refresh(memory);
}

struct py_reader *py_greenlet_chain_of_thread(struct py_greenlet_chain *chain,
                                              struct py_reader *memory, struct py_reader *wary,
                                              struct py_greenlet_layout layout, uintptr_t main)
{
    *chain = (struct py_greenlet_chain){
        .reader = {.runtime = memory->runtime,
                   .read = read_saved,
                   .refresh = memory->refresh ? refresh : NULL,
                   .find_caller = find_caller,
                   .thread = memory->thread},
        .memory = memory,
        .wary = wary,
        .layout = layout,
        .main = main,
    };
    return &chain->reader;
}

struct py_reader *py_greenlet_chain_of_suspended(struct py_greenlet_chain *chain,
                                                 struct py_reader *memory,
                                                 struct py_greenlet_layout layout,
                                                 const struct py_greenlet *greenlet)
{
    py_greenlet_chain_of_thread(chain, memory, memory, layout, 0);
    chain->greenlet = *greenlet;
    return &chain->reader;
}
