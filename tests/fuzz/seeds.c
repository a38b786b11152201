/* Prints a first input for the named fuzzer: small, so that runs are quick, yet with most kinds of
 * record. */
#include "profile/feed/encoder.h"
#include "profile/model/collect.h"
#include "report/json.h"
#include "tests/unit/actor.h"

static void act(struct profile *profile)
{
    struct record_run run = {.pid = 100, .start_ns = ACTOR_EPOCH_NS, .command = span_of("python")};
    profile_set_run(profile, &run);
    struct actor parent = actor_start(profile, (struct casting){.measured = UINT8_MAX});
    struct actor child = actor_start(profile, (struct casting){.pid = 101, .ppid = 100});
    uint64_t work =
        actor_stack(&parent, "/a.py:1:<module>;@import=a;@import=b;/a.py:2:f;/c.so:0:g");
    uint64_t job = actor_stack(&parent, "/a.py:1:<module>;@job=send;/a.py:2:f;@cell=[1]");
    uint64_t wait = actor_stack(&child, "/a.py:1:<module>;/site-packages/b.py:3:<lambda>");
    parent.status.flags = STATUS_GPU_MEMORY | STATUS_GPU_IDLE | STATUS_GPU_SCALED;
    for (int tick = 0; tick < 5; tick++) {
        ACTOR_SPEND(&parent, work, [METRIC_NATIVE] = NS_PER_S, [METRIC_ALLOC] = MB);
        ACTOR_HOLD(&parent, work, [METRIC_LIVE] = MB, [METRIC_BLOCKS_BORN] = 1,
                   [METRIC_RESIDENT] = 2 * MB, [METRIC_FIRST_TOUCHED] = MB);
        ACTOR_HOLD(&parent, job, [METRIC_TASK_WAIT] = NS_PER_S, [METRIC_CALLS] = 1,
                   [METRIC_CALLS_SEEN] = 5, [METRIC_CALLS_SEEN_AGAIN] = 5);
        ACTOR_SPEND(&parent, work, [METRIC_GPU_WAIT] = NS_PER_MS, [METRIC_GPU_IDLE] = NS_PER_MS,
                    [METRIC_GPU_BUSY] = NS_PER_MS);
        ACTOR_HOLD(&parent, work, [METRIC_GPU_LIVE] = MB, [METRIC_GPU_LIVE_RISE] = 2 * MB,
                   [METRIC_GPU_LIVE_AT_PEAK] = 2 * MB, [METRIC_GPU_BLOCKS_BORN] = 2,
                   [METRIC_GPU_BLOCKS_FREED] = 1);
        parent.status.rss_bytes += 3 * MB;
        ACTOR_SPEND(&child, wait, [METRIC_WAIT_IO] = NS_PER_S);
        actor_tick(&parent, 1000);
        actor_tick(&child, 1000);
    }
    actor_say(&parent, &(struct record){RECORD_GPU_OOM,
                                        .gpu_oom = {1, (uint64_t)parent.now_ns, work, MB, MB}});
    actor_say(&parent, &(struct record){RECORD_BLOCK_TYPE, .block_type = {1, TYPE_HELD, work, 64,
                                                                          MB, span_of("Cart")}});
    actor_say(&parent,
              &(struct record){RECORD_LOOP_BLOCK, .loop_block = {.process = 1,
                                                                 .stack = work,
                                                                 .start_ns = ACTOR_EPOCH_NS,
                                                                 .duration_ns = NS_PER_S}});
    for (struct source_request request; profile_next_source_request(profile, &request);)
        profile_set_source(profile, request.file_id, SOURCE_PRESENT,
                           span_of("def f():\n\tg(lambda:\n1)\n"));
    profile_add_notice(profile, 0, NOTICE_WARNING, span_of("a notice"));
    profile_add_output(profile, span_of("output\n"));
    actor_exit(&child);
    profile_set_ending(profile, 2, (struct ending){FATE_KILLED, 9, OOM_YES});
    actor_exit(&parent);
}

int main(int argc, char **argv)
{
    struct profile *profile = profile_new(NULL);
    act(profile);
    if (argc > 1 && strcmp(argv[1], "fuzz_json") == 0) {
        struct report_options options = report_defaults(profile);
        json_write_profile(stdout, profile, &options);
    } else {
        struct encoder *encoder = encoder_new(profile);
        struct buffer bytes = {0};
        encoder_write(encoder, &bytes, SIZE_MAX);
        fwrite(buffer_span(&bytes).data, 1, buffer_span(&bytes).size, stdout);
        buffer_free(&bytes);
        encoder_free(encoder);
    }
    profile_free(profile);
    return 0;
}
