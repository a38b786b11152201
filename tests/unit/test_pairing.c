/* Which files of two profiles are taken to be the same, against the rule written out plainly. */
#include <criterion/criterion.h>

#include "profile/query/pairing.h"
#include "tests/unit/actor.h"

/* Each file has one line, in a function of the same name, so lines pair just when files do. */
static struct profile *random_profile(unsigned *seed)
{
    static const char *const starts[] = {"/", "/", "/", "", "//", "/x"};
    static const char *const folders[] = {"a/", "b/", "ba/", "src/"};
    static const char *const names[] = {"__init__.py", "__init__.py", "a.py", "ba.py"};
    struct profile *profile = profile_new(NULL);
    struct actor actor = actor_start(profile, (struct casting){0});
    for (int count = 1 + rand_r(seed) % 30; count; count--) {
        char frame[128], *end = stpcpy(frame, starts[rand_r(seed) % COUNT_OF(starts)]);
        for (int depth = rand_r(seed) % 4; depth; depth--)
            end = stpcpy(end, folders[rand_r(seed) % COUNT_OF(folders)]);
        stpcpy(stpcpy(end, names[rand_r(seed) % COUNT_OF(names)]), ":1:f");
        ACTOR_SPEND(&actor, actor_stack(&actor, frame), (1 + rand_r(seed) % 100) * NS_PER_MS);
    }
    actor_tick(&actor, 10000);
    actor_exit(&actor);
    return profile;
}

static int shared_names(const char *a, const char *b)
{
    int shared = 0;
    for (size_t i = strlen(a), j = strlen(b); i && j && a[i - 1] == b[j - 1]; i--, j--)
        shared += a[i - 1] == '/';
    return strcmp(a, b) == 0 ? INT32_MAX : shared;
}

static const char *closest(const char *path, const struct table *others)
{
    const char *best = NULL;
    for (size_t i = 0; i < others->count; i++) {
        const char *other = others->rows[i]->place.file;
        if (shared_names(path, other) > (best ? shared_names(path, best) : 0))
            best = other;
    }
    return best;
}

static const char *partner(const char *path, const struct table files[2])
{
    const char *later = closest(path, &files[1]);
    return later && strcmp(closest(later, &files[0]), path) == 0 ? later : NULL;
}

Test(pairing, files_pair_when_each_is_the_others_closest)
{
    int pairs = 0;
    for (unsigned round = 0; round < 300; round++) {
        unsigned seed = round;
        struct profile *profiles[2];
        struct table files[2] = {0};
        for (int side = 0; side < 2; side++) {
            profiles[side] = random_profile(&seed);
            struct query query = query_default(profiles[side]);
            table_query(&files[side], profiles[side], &query, TABLE_FILES);
        }
        struct pairing pairing;
        pairing_make(&pairing, profiles[0], profiles[1]);
        int renamed = 0;
        for (size_t i = 0; i < pairing.lines.count; i++) {
            const struct row *const *sides = pairing.lines.items[i].sides;
            const char *expected = sides[0] ? partner(sides[0]->place.file, files) : NULL;
            if (expected)
                cr_assert(sides[1] && strcmp(sides[1]->place.file, expected) == 0, "round %u",
                          round);
            renamed += !expected && sides[0] && sides[1];
            pairs += expected != NULL;
        }
        cr_assert_leq(renamed, 1, "round %u", round);
        pairing_free(&pairing);
        for (int side = 0; side < 2; side++) {
            table_free(&files[side]);
            profile_free(profiles[side]);
        }
    }
    cr_expect_gt(pairs, 1000);
}
