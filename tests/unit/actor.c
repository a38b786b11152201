#include "tests/unit/actor.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"

void actor_say(struct actor *actor, const struct record *record)
{
    struct error error;
    if (!feed_record(actor->feed, record, &error)) {
        fprintf(stderr, "refused: %s\n", error.message);
        abort();
    }
}

struct actor actor_start(struct profile *profile, struct casting casting)
{
    struct actor actor = {
        .feed = feed_new(profile, NULL, NULL),
        .now_ns = ACTOR_EPOCH_NS + casting.start_ms * NS_PER_MS,
        .status = {.process = 1, .rate_hz = 100},
    };
    char *command = alloc_text(span_of(casting.command ? casting.command : "python|/app/a.py"));
    size_t size = strlen(command) + 1;
    for (char *bar = command; (bar = strchr(bar, '|'));)
        *bar++ = 0;
    unsigned usual = MEASURED_TIME | MEASURED_MEMORY | MEASURED_COPY | MEASURED_GIL;
    actor_say(&actor, &(struct record){RECORD_HELLO, .hello = {ROLE_AGENT, .host = span_of("h")}});
    actor_say(&actor, &(struct record){
                          RECORD_PROCESS,
                          .process = {
                              .id = 1,
                              .key = casting.key ? casting.key : profile_revision(profile) << 20,
                              .pid = casting.pid ? casting.pid : 100,
                              .ppid = casting.ppid ? casting.ppid : 99,
                              .start_ns = (uint64_t)actor.now_ns,
                              .measured = casting.measured ? casting.measured : usual,
                              .command = {(const uint8_t *)command, size},
                              .python = span_of("3.13.0"),
                          }});
    free(command);
    actor_name_thread(&actor, 2, "MainThread", THREAD_RUNNING);
    return actor;
}

static uint64_t define_string(struct actor *actor, uint64_t id, const char *text)
{
    actor_say(actor, &(struct record){RECORD_STRING, .string = {id, span_of(text)}});
    return id;
}

static uint64_t number_in(const char *text)
{
    return text ? strtoul(text, NULL, 10) : 0;
}

static struct record_frame code_frame_of(struct actor *actor, char *fields)
{
    const char *file = strsep(&fields, ":"), *line = strsep(&fields, ":");
    const char *function = strsep(&fields, ":");
    return (struct record_frame){
        .id = 1,
        .kind = !line                 ? FRAME_MARKER
                : strstr(file, ".so") ? FRAME_NATIVE
                                      : FRAME_PYTHON,
        .file = define_string(actor, 1, file),
        .function = define_string(actor, 2, function ? function : file),
        .line = number_in(line),
        .first_line = fields ? number_in(fields) : 1,
    };
}

static struct record_frame label_frame(struct actor *actor, char *fields)
{
    char *file = alloc_format("<%s>", strsep(&fields, "="));
    struct record_frame frame = {.id = 1,
                                 .kind = FRAME_LABEL,
                                 .file = define_string(actor, 1, file),
                                 .function = define_string(actor, 2, fields)};
    free(file);
    return frame;
}

uint64_t actor_stack(struct actor *actor, const char *frames)
{
    char *copy = alloc_text(span_of(frames)), *rest = copy;
    uint64_t stack = 0;
    for (char *fields; (fields = strsep(&rest, ";"));) {
        struct record_frame frame =
            fields[0] == '@' ? label_frame(actor, fields + 1) : code_frame_of(actor, fields);
        actor_say(actor, &(struct record){RECORD_FRAME, .frame = frame});
        actor_say(actor, &(struct record){RECORD_STACK, .stack = {++actor->last_id, stack, 1}});
        stack = actor->last_id;
    }
    free(copy);
    return stack;
}

void actor_add(struct actor *actor, struct delta_entry entry)
{
    uint8_t *start = buffer_reserve(&actor->entries, DELTA_ENTRY_MAX_SIZE);
    buffer_commit(&actor->entries, (size_t)(delta_write(start, &entry) - start));
}

void actor_tick(struct actor *actor, int64_t ms)
{
    struct span entries = buffer_span(&actor->entries);
    actor->now_ns += ms * NS_PER_MS;
    actor->status.time_ns = (uint64_t)actor->now_ns;
    actor_say(actor,
              &(struct record){RECORD_DELTA, .delta = {1, (uint64_t)actor->now_ns,
                                                       (uint64_t)(ms * NS_PER_MS), entries}});
    actor_say(actor, &(struct record){RECORD_STATUS, .status = actor->status});
    buffer_consume(&actor->entries, entries.size);
}

void actor_name_thread(struct actor *actor, uint64_t id, const char *name, enum thread_state state)
{
    actor_say(actor, &(struct record){RECORD_THREAD, .thread = {1, id, id, state, span_of(name)}});
}

void actor_exit(struct actor *actor)
{
    actor_say(actor, &(struct record){RECORD_EXIT,
                                      .exit = {.process = 1, .time_ns = (uint64_t)actor->now_ns}});
    actor_vanish(actor);
}

void actor_vanish(struct actor *actor)
{
    feed_close(actor->feed, actor->now_ns);
    feed_free(actor->feed);
    buffer_free(&actor->entries);
}

struct row row_in(const struct table *table, const char *file, uint32_t line)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->rows[i]->place.line == line && strcmp(table->rows[i]->place.file, file) == 0)
            return *table->rows[i];
    return (struct row){0};
}

struct row row_at(struct profile *profile, enum scope scope, const char *file, uint32_t line)
{
    struct table table = {0};
    struct query query = query_default(profile);
    query.scope = scope;
    table_query(&table, profile, &query, TABLE_LINES);
    struct row row = row_in(&table, file, line);
    table_free(&table);
    return row;
}

uint64_t dice_roll(uint64_t *state, uint64_t sides)
{
    *state += UINT64_C(0x9e3779b97f4a7c15);
    return hash_word(hash_word(*state)) % sides;
}
