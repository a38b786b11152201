#include "python/greenlet_waits.h"

#include "base/hash.h"

#define MAX_FRAMES_TO_ROOT 64

static bool thread_lives(struct py_greenlet_waits *waits, struct py_reader *reader,
                         const struct py_greenlet *greenlet)
{
    if (greenlet->main_object && greenlet->main_object == waits->live_main_object)
        return true;
    uintptr_t main = py_greenlet_of(reader, waits->layout, greenlet->main_object);
    waits->unsound += !main;
    if (!py_greenlet_current_object(reader, waits->layout, main) ||
        (waits->has_thread && !waits->has_thread(waits->context, main)))
        return false;
    waits->live_main_object = greenlet->main_object;
    return true;
}

static bool is_running(const struct py_greenlet_waits *waits, struct py_reader *reader,
                       const struct py_greenlet *greenlet)
{
    uintptr_t main = py_greenlet_of(reader, waits->layout, greenlet->main_object);
    return py_greenlet_current_object(reader, waits->layout, main) == greenlet->object;
}

static bool is_gevent_hub(struct py_greenlet_waits *waits, struct py_reader *reader,
                          uintptr_t object)
{
    if (!object || object == waits->hub_object)
        return object;
    uintptr_t type = py_type_of(reader, object);
    if (type == waits->plain_type)
        return false;
    bool is_hub = py_greenlet_is_gevent_hub(reader, object);
    if (is_hub)
        waits->hub_object = object;
    else
        waits->plain_type = type;
    return is_hub;
}

static bool is_eventlet_hub(struct py_greenlet_waits *waits, struct py_reader *reader,
                            struct py_frame frame)
{
    uintptr_t root = frame.code;
    for (int i = 0; frame.previous; i++) {
        if (i == MAX_FRAMES_TO_ROOT || !py_frame_read(reader, frame.previous, &frame))
            return false;
        root = frame.code ?: root;
    }
    if (root != waits->plain_root && py_greenlet_is_eventlet_code(reader, root, true))
        return true;
    waits->plain_root = root;
    return false;
}

/* SQLAlchemy, greenback and greenletio all hand an awaitable to their task in a function whose name
 * begins so. A coroutine that has switched away is the other half: a task in the middle of a step.
 */
static bool belongs_to_task(struct py_reader *reader, uintptr_t code)
{
    const struct py_offsets *at = &reader->runtime->at;
    uint8_t name[sizeof "await_" - 1];
    size_t size = py_text(reader, py_word(reader, code, at->code_name), name, sizeof name);
    return span_equal((struct span){name, size}, span_of("await_")) ||
           py_int(reader, code, at->code_flags) & CODE_FLAG_COROUTINE;
}

/* `met_greenlet` is set if the answer could differ for another greenlet that waits here. */
static bool calls_child(struct py_greenlet_waits *waits, struct py_reader *reader,
                        const struct py_greenlet *greenlet, uintptr_t frame, uintptr_t code,
                        bool *met_greenlet)
{
    uintptr_t objects[MAX_CALL_OBJECTS];
    size_t count = py_greenlet_call_objects(reader, frame, code, objects);
    for (size_t i = 0; i < count; i++) {
        struct py_greenlet child;
        uintptr_t address = py_greenlet_of(reader, waits->layout, objects[i]);
        if (!py_greenlet_read(reader, waits->layout, address, &child) ||
            is_gevent_hub(waits, reader, child.object))
            continue;
        *met_greenlet = true;
        if (child.is_active && child.parent_object == greenlet->object)
            return true;
    }
    return false;
}

static bool is_counted_here(struct py_greenlet_waits *waits, struct py_reader *reader,
                            const struct py_greenlet *greenlet, uintptr_t address,
                            struct py_frame frame)
{
    struct py_wait_site *site =
        &waits->sites[hash_word(frame.code + frame.instruction) % COUNT_OF(waits->sites)];
    if (site->code == frame.code && site->instruction == frame.instruction)
        return site->is_counted;
    bool met_greenlet = false;
    bool is_counted = !belongs_to_task(reader, frame.code) &&
                      (py_greenlet_is_eventlet_code(reader, frame.code, false) ||
                       !calls_child(waits, reader, greenlet, address, frame.code, &met_greenlet));
    if (!met_greenlet)
        *site = (struct py_wait_site){frame.code, frame.instruction, is_counted};
    return is_counted;
}

uintptr_t py_greenlet_waiting_frame(struct py_greenlet_waits *waits, struct py_reader *reader,
                                    uintptr_t address, struct py_greenlet_chain *chain)
{
    struct py_greenlet greenlet;
    if (!py_greenlet_read(reader, waits->layout, address, &greenlet) || !greenlet.is_active ||
        !thread_lives(waits, reader, &greenlet))
        return 0;
    struct py_frame frame;
    uintptr_t innermost = py_greenlet_frame(reader, &greenlet);
    if (!innermost || !py_frame_read(reader, innermost, &frame) || !frame.code) {
        /* Any other may have no frames, if its function is in C. */
        if (greenlet.frame_object || !greenlet.parent_object)
            waits->unsound += !is_running(waits, reader, &greenlet);
        return 0;
    }
    waits->sound++;
    if (is_gevent_hub(waits, reader, greenlet.object) ||
        !is_counted_here(waits, reader, &greenlet, innermost, frame))
        return 0;
    bool is_gevents = is_gevent_hub(waits, reader, greenlet.parent_object);
    if (is_gevents)
        greenlet.parent_object = 0;
    reader = py_greenlet_chain_of_suspended(chain, reader, waits->layout, &greenlet);
    return is_gevents || !is_eventlet_hub(waits, reader, frame) ? innermost : 0;
}
