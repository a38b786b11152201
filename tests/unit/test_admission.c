#include <criterion/criterion.h>
#include <stdio.h>

#include "profile/model/collect.h"
#include "profile/model/model.h"
#include "tests/unit/actor.h"

/* Files under /tmp were written while the program ran. */
static bool predates(void *context, const char *path, const struct process *process)
{
    (void)context, (void)process;
    return strncmp(path, "/tmp/", strlen("/tmp/")) != 0;
}

static void read_source(void *context, struct profile *profile, uint32_t file_id)
{
    bool old = predates(context, profile_source_request(profile, file_id).path, NULL);
    profile_set_source_as_read(profile, file_id, old ? SOURCE_PRESENT : SOURCE_EDITED,
                               span_of("a\nb\nc\n"), (struct timespec){0});
}

static void expect_room_for_real_files(struct profile *profile, struct actor *actor,
                                       const char *generated)
{
    ACTOR_SPEND(actor, actor_stack(actor, "/app/a.py:1:f;/app/late.py:2:new_function"), 7);
    ACTOR_SPEND(actor, actor_stack(actor, generated), 5);
    actor_tick(actor, 100);
    struct row row = row_at(profile, SCOPE_YOURS, "/app/late.py", 2);
    cr_expect_eq(row.cost.values[0], 7);
    cr_expect_str_eq(row.place.function, "new_function");
    cr_expect_eq(row_at(profile, SCOPE_YOURS, "/app/a.py", 3).cost.values[0], 5);
    cr_assert_eq(profile_notice_count(profile), 1);
    cr_expect(strstr(profile_notice_at(profile, 0)->text, "too much generated code"));
    actor_exit(actor);
    profile_free(profile);
}

static void flood(const char *before, const char *after, int width, int count)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    feed_set_source_reader(actor.feed,
                           (struct source_reader){.read = read_source, .predates = predates});
    char frames[2000];
    for (int i = 0; i < count; i++) {
        (void)snprintf(frames, sizeof frames, "/app/a.py:3:f;%s%0*d%s:1:rule_%d", before, width, i,
                       after, i);
        actor_stack(&actor, frames);
    }
    expect_room_for_real_files(profile, &actor, frames);
}

Test(admission, the_names_of_generated_code_leave_room)
{
    flood("<rule ", ">", 1000, PROFILE_MAX_NAME_BYTES / 1000 + 1);
}

Test(admission, so_do_its_frames)
{
    flood("<", ".py>", 1, PROFILE_MAX_FRAMES + 1);
}

Test(admission, so_do_files_that_the_program_writes)
{
    flood("/tmp/", ".py", 1000, PROFILE_MAX_NAME_BYTES / 1000 + 1);
}

Test(admission, so_do_its_stacks)
{
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    uint64_t stack = actor_stack(&actor, "/app/a.py:3:f;<rule>:1:g");
    for (uint32_t i = 0; i < PROFILE_MAX_STACKS; i++)
        actor_say(&actor, &(struct record){RECORD_STACK, .stack = {stack, stack, 1}});
    cr_expect_lt(profile->stacks.all.count, PROFILE_MAX_STACKS / 2 + 10);
    expect_room_for_real_files(profile, &actor, "/app/a.py:3:f;<rule>:2:g");
}
