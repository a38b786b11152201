/* Readings of GPUs, over several processes. */
#include <criterion/criterion.h>

#include "profile/model/gpus.h"
#include "tests/unit/actor.h"

#define OWN (GPU_PRESENT | GPU_IN_USE | GPU_HAS_OWN_BUSY | GPU_HAS_OWN_BYTES)

static void report(struct actor *actor, uint64_t device, uint64_t flags, uint64_t own)
{
    actor_say(actor, &(struct record){RECORD_GPU, .gpu = {.process = 1,
                                                          .device = device,
                                                          .flags = flags,
                                                          .own_busy_percent = own,
                                                          .own_bytes = own,
                                                          .name = span_of("card")}});
}

Test(gpus, the_parts_of_running_processes_add_up_on_the_devices_that_they_use)
{
    struct profile *profile = profile_new(NULL);
    struct actor first = actor_start(profile, (struct casting){.pid = 10, .key = 1});
    struct actor second = actor_start(profile, (struct casting){.pid = 11, .key = 2});
    struct gpu gpus[PROFILE_MAX_GPUS];
    report(&first, 0, GPU_PRESENT, 0);
    cr_expect_eq(gpus_query(profile, 0, gpus), 1);

    report(&first, 3, OWN, 30);
    report(&second, 3, OWN, 20);
    report(&second, 1, OWN, 5);
    cr_assert_eq(gpus_query(profile, 0, gpus), 2);
    cr_expect(gpus[0].reading.device == 1 && gpus[1].reading.device == 3);
    cr_expect(gpus[1].reading.own_busy_percent == 50 && gpus[1].reading.own_bytes == 50);
    cr_expect_str_eq(gpus[1].name, "card");
    cr_assert_eq(gpus_query(profile, 1, gpus), 1);
    cr_expect_eq(gpus[0].reading.own_busy_percent, 30);

    report(&second, 1, 0, 0);
    actor_exit(&first);
    cr_assert_eq(gpus_query(profile, 0, gpus), 1);
    cr_expect_eq(gpus[0].reading.own_bytes, 20);

    for (uint64_t device = 0; device < 2 * (uint64_t)PROFILE_MAX_GPUS; device++)
        report(&second, device, OWN, 1);
    cr_expect_eq(gpus_query(profile, 0, gpus), PROFILE_MAX_GPUS);
    actor_exit(&second);
    profile_free(profile);
}
