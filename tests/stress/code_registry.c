/* The code registry against every order of a code object's death and another thread's first look at
 * it. The reader runs the destructor at each of its reads in turn. However they fall, a new code
 * object at the same address must never be taken for the old one. */
#include "sampler/shared/code_registry.h"

#include <stdio.h>
#include <stdlib.h>

#include "python/page_reader.h"
#include "sampler/program/stack/code_free.h"

#define OLD_LINE 10
#define NEW_LINE 20

static struct agent agent;
static struct shared shared;
static struct page_reader peer;
static bool (*read_cached)(struct py_reader *, uintptr_t, void *, size_t);
static _Alignas(READER_PAGE) uint8_t code[READER_PAGE], lines[READER_PAGE], type[READER_PAGE];
static int reads_until_death;
static bool looks_while_dying;

static void on_code_free(void *object)
{
    code_free(&agent, object);
}

static void put(uint8_t *object, int32_t offset, uintptr_t value)
{
    memcpy(object + offset, &value, sizeof value);
}

static void create(int32_t first_line)
{
    const struct py_runtime *runtime = &agent.process.interpreter.runtime;
    put(lines, 0, 1);
    put(lines, runtime->at.object_type, runtime->types[TYPE_BYTES]);
    put(code, 0, 1);
    put(code, runtime->at.object_type, runtime->types[TYPE_CODE]);
    put(code, runtime->at.object_count, 4);
    put(code, runtime->at.code_lines, (uintptr_t)lines);
    memcpy(code + runtime->at.code_first_line, &first_line, sizeof first_line);
}

/* From 3.12 the real one revives the object for a moment, to tell its watchers. */
static void real_destructor(void *object)
{
    if (looks_while_dying)
        code_registry_find(&agent.process, page_reader_begin(&peer), (uintptr_t)object);
    put(code, 0, 0);
    put(lines, 0, 0);
}

static void destroy(void)
{
    void (*destructor)(void *);
    memcpy(&destructor, type + agent.process.interpreter.runtime.at.type_dealloc,
           sizeof destructor);
    destructor(code);
}

static bool fetch(struct page_reader *cache, uintptr_t page, uint8_t *copy)
{
    memcpy(copy, (const void *)page, cache->page_size);
    return true;
}

static bool read_and_race(struct py_reader *reader, uintptr_t address, void *out, size_t size)
{
    bool done = read_cached(reader, address, out, size);
    if (--reads_until_death == 0)
        destroy();
    return done;
}

/* The first line of the copy that the sampler ends up with for a slot. */
static int32_t drain(int32_t slot)
{
    int32_t first_line = 0;
    for (const struct code_event *event; (event = ring_peek(&shared.ring));
         ring_consume(&shared.ring))
        if (event->slot == slot)
            first_line = event->type == EVENT_CODE ? event->code.first_line : 0;
    return first_line;
}

static void require_that_a_successor_is_new(const char *when, int read)
{
    reads_until_death = -1;
    looks_while_dying = false;
    create(NEW_LINE);
    int32_t slot =
        code_registry_find(&agent.process, page_reader_begin(&peer), (uintptr_t)code).slot;
    bool right = slot != NO_SLOT && drain(slot) == NEW_LINE;
    destroy();
    for (size_t i = 0; i < COUNT_OF(shared.codes); i++)
        right &= shared.codes[i] == ADDRESS_FREE;
    if (!right) {
        fprintf(stderr, "a stale or lost slot when it is freed %s %d\n", when, read);
        abort();
    }
}

int main(void)
{
    struct py_runtime *runtime = &agent.process.interpreter.runtime;
    runtime->layout = py_layout_find(3, 12, false);
    runtime->at = runtime->layout->offsets;
    for (uintptr_t i = 0; i < TYPE_COUNT; i++)
        runtime->types[i] = (uintptr_t)type + i - TYPE_CODE;
    put(type, runtime->at.type_dealloc, (uintptr_t)real_destructor);
    agent.process.shared = &shared;
    agent.process.active = true;
    code_free_watch(&agent, on_code_free);
    page_reader_open(&peer, runtime, fetch);
    read_cached = peer.reader.read;
    peer.reader.read = read_and_race;

    int read = 0;
    for (bool died = true; died;) {
        create(OLD_LINE);
        reads_until_death = ++read;
        code_registry_find(&agent.process, page_reader_begin(&peer), (uintptr_t)code);
        died = reads_until_death <= 0;
        if (!died)
            destroy();
        require_that_a_successor_is_new("at read", read);
    }

    create(OLD_LINE);
    py_word(page_reader_begin(&peer), (uintptr_t)code, 0);
    py_word(&peer.reader, (uintptr_t)lines, 0);
    destroy();
    code_registry_find(&agent.process, &peer.reader, (uintptr_t)code);
    require_that_a_successor_is_new("with its pages cached, before read", 1);

    create(OLD_LINE);
    looks_while_dying = true;
    destroy();
    require_that_a_successor_is_new("from before read", 1);
    printf("no stale slot in %d orders\n", read + 2);
    return 0;
}
