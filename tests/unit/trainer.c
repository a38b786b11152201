#include "tests/unit/trainer.h"

/* Bytes that come before the interval's peak, and stay. */
static void take(struct trainer *trainer, enum trainer_line line, int64_t bytes)
{
    ACTOR_HOLD(&trainer->actor,
               trainer->stacks[line], [METRIC_GPU_LIVE] = bytes, [METRIC_GPU_LIVE_RISE] = bytes,
               [METRIC_GPU_LIVE_AT_PEAK] = bytes, [METRIC_GPU_BLOCKS_BORN] = bytes != 0);
}

struct trainer trainer_start(struct profile *profile, struct casting casting)
{
    struct trainer trainer = {.actor = actor_start(profile, casting)};
    struct actor *actor = &trainer.actor;
    actor->status.flags = STATUS_GPU_TRACED | STATUS_GPU_MEMORY | STATUS_GPU_IDLE;
    actor->status.gpu_spare_bytes = 640 * MB;
    trainer.stacks[LINE_MODEL] = actor_stack(actor, "/t.py:9:main;/t.py:1:build");
    trainer.stacks[LINE_LOAD] = actor_stack(actor, "/t.py:9:main;/t.py:2:load");
    trainer.stacks[LINE_FORWARD] =
        actor_stack(actor, "/t.py:9:main;/t.py:3:forward;/site-packages/nn.py:1:conv");
    trainer.other_forward =
        actor_stack(actor, "/t.py:9:main;/t.py:3:forward;/site-packages/nn.py:2:norm");
    trainer.stacks[LINE_SYNC] = actor_stack(actor, "/t.py:9:main;/t.py:4:sync");
    trainer.stacks[LINE_KEEP] = actor_stack(actor, "/t.py:9:main;/t.py:5:keep");
    take(&trainer, LINE_MODEL, 100 * MB);
    return trainer;
}

void trainer_step(struct trainer *trainer, int64_t kept_bytes)
{
    struct actor *actor = &trainer->actor;
    const uint64_t *stacks = trainer->stacks;
    ACTOR_SPEND(actor, stacks[LINE_LOAD], [METRIC_WAIT_SLEEP] = 400 * NS_PER_MS,
                [METRIC_GPU_IDLE] = 400 * NS_PER_MS);
    ACTOR_SPEND(
        actor,
        stacks[LINE_FORWARD], [METRIC_PYTHON] = 100 * NS_PER_MS, [METRIC_GPU] = 200 * NS_PER_MS,
        [METRIC_GPU_IDLE] = 100 * NS_PER_MS, [METRIC_GPU_BUSY] = 500 * NS_PER_MS);
    ACTOR_SPEND(
        actor,
        stacks[LINE_SYNC], [METRIC_NATIVE] = 500 * NS_PER_MS, [METRIC_GPU_WAIT] = 490 * NS_PER_MS);
    const uint64_t forward[] = {stacks[LINE_FORWARD], trainer->other_forward};
    for (size_t i = 0; i < COUNT_OF(forward); i++)
        ACTOR_HOLD(
            actor,
            forward[i], [METRIC_GPU_LIVE_RISE] = 300 * MB, [METRIC_GPU_LIVE_AT_PEAK] = 300 * MB,
            [METRIC_GPU_BLOCKS_BORN] = 1, [METRIC_GPU_BLOCKS_FREED] = 1);
    /* After the peak. */
    ACTOR_HOLD(actor, stacks[LINE_KEEP], [METRIC_GPU_LIVE] = kept_bytes,
               [METRIC_GPU_LIVE_RISE] = kept_bytes, [METRIC_GPU_BLOCKS_BORN] = kept_bytes != 0);
    actor_tick(actor, 1000);
}

void trainer_run_out(struct trainer *trainer)
{
    struct actor *actor = &trainer->actor;
    uint64_t stack = trainer->stacks[LINE_FORWARD];
    take(trainer, LINE_FORWARD, 700 * MB);
    actor_tick(actor, 500);
    actor_say(actor, &(struct record){RECORD_GPU_OOM, .gpu_oom = {1, (uint64_t)actor->now_ns, stack,
                                                                  2048 * MB, 12 * MB}});
    ACTOR_HOLD(actor, stack, [METRIC_GPU_LIVE] = -700 * MB, [METRIC_GPU_BLOCKS_FREED] = 1);
    actor_tick(actor, 500);
}
