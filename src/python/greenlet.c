#include "python/greenlet.h"

#define WORD ((int32_t)sizeof(uintptr_t))

/* The words from `stack` on, which are in this order in every release. */
enum {
    STACK_START,
    STACK_STOP,
    STACK_COPY,
    STACK_SAVED,
    STACK_PREVIOUS,
    CONTEXT,
    TOP_FRAME,
    STACK_WORDS
};
#define STACK_STOP_OF_MAIN UINTPTR_MAX

/* In greenlet's state for a thread. */
#define THREAD_MAIN 0
#define THREAD_CURRENT WORD
/* After a greenlet's main greenlet come its function and its parent. */
#define MAIN_TO_PARENT (2 * WORD)

/* greenlet.h publishes this much: weak references, a dict, and the C++ object. */
static uintptr_t behind(struct py_reader *reader, uintptr_t object)
{
    return py_word(reader, object, reader->runtime->at.object_type + 3 * WORD);
}

bool py_greenlet_find_layout(struct py_reader *reader, uintptr_t main,
                             struct py_greenlet_layout *layout)
{
    int32_t stop = 2 * WORD;
    while (stop < GREENLET_MIN_SIZE && py_word(reader, main, stop) != STACK_STOP_OF_MAIN)
        stop += WORD;
    if (stop == GREENLET_MIN_SIZE)
        return false;
    int32_t stack = stop - STACK_STOP * WORD;
    /* It ends with its Python object and its thread's state, each of which leads back to it. */
    for (int32_t at = stack + STACK_WORDS * WORD; at + WORD < GREENLET_MAX_SIZE; at += WORD) {
        uintptr_t object = py_word(reader, main, at);
        if (behind(reader, object) != main ||
            py_word(reader, py_word(reader, main, at + WORD), THREAD_MAIN) != object)
            continue;
        /* From 3.1 every greenlet has its Python object first. Before, each had it here. */
        bool is_first = py_word(reader, main, WORD) == object;
        *layout = (struct py_greenlet_layout){.object = is_first ? WORD : at,
                                              .stack = stack,
                                              .thread = at + WORD,
                                              .main = is_first ? at : at + WORD};
        return true;
    }
    return false;
}

bool py_greenlet_read(struct py_reader *reader, struct py_greenlet_layout layout, uintptr_t address,
                      struct py_greenlet *greenlet)
{
    uintptr_t words[GREENLET_MAX_SIZE / WORD];
    if (!address || !layout.stack || !reader->read(reader, address, words, layout.thread + WORD))
        return false;
    const uintptr_t *stack = words + layout.stack / WORD;
    uintptr_t object = words[layout.object / WORD];
    bool is_main = stack[STACK_STOP] == STACK_STOP_OF_MAIN;
    *greenlet = (struct py_greenlet){
        .object = object,
        .main_object = is_main ? object : words[layout.main / WORD],
        .parent_object = is_main ? 0 : py_word(reader, address, layout.main + MAIN_TO_PARENT),
        .frame_object = stack[TOP_FRAME],
        .saved = {stack[STACK_START], stack[STACK_SAVED], stack[STACK_COPY]},
        .is_active = stack[STACK_START],
    };
    return true;
}

uintptr_t py_greenlet_of(struct py_reader *reader, struct py_greenlet_layout layout,
                         uintptr_t object)
{
    uintptr_t address = behind(reader, object);
    return py_word(reader, address, layout.object) == object ? address : 0;
}

uintptr_t py_greenlet_current_object(struct py_reader *reader, struct py_greenlet_layout layout,
                                     uintptr_t main)
{
    return py_word(reader, py_word(reader, main, layout.thread), THREAD_CURRENT);
}

uintptr_t py_greenlet_frame(struct py_reader *reader, const struct py_greenlet *greenlet)
{
    if (!greenlet->is_active || !py_is(reader, greenlet->frame_object, TYPE_FRAME))
        return 0;
    /* From 3.11 a frame object points to its caller's, and then to the frame itself. */
    return reader->runtime->layout->minor < 11
               ? greenlet->frame_object
               : py_word(reader, greenlet->frame_object,
                         reader->runtime->at.object_type + 2 * WORD);
}
