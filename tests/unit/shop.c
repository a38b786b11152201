#include "tests/unit/shop.h"

#include "profile/model/collect.h"

#define SERVER SHOP ":12:<module>;" SHOP_LIBRARY ":50:serve:40;"
#define TOTAL SHOP ":7:total:6"

static const char source[] = "def cart():\n    return total()\n"
                             "def home():\n    return total()\n"
                             "\n"
                             "def total():\n    return pack(items)  # </script>\033[31m\n"
                             "def remember():\n    seen.append(body)\n"
                             "def work():\n    queue.get()\n"
                             "serve()\n"
                             "# the end\n";

struct profile *shop_profile(void)
{
    struct profile *profile = profile_new(NULL);
    struct actor server = actor_start(profile, (struct casting){.command = "python|shop.py"});
    struct actor worker = actor_start(profile, (struct casting){.pid = 101, .ppid = 100});
    uint64_t cart = actor_stack(&server, SERVER SHOP ":2:cart:1;" TOTAL);
    uint64_t home = actor_stack(&server, SERVER SHOP ":4:home:3;" TOTAL ";" SHOP_LIBRARY
                                                     ":9:pack:8;/lib/libz.so:0:deflate");
    uint64_t leak = actor_stack(&server, SERVER SHOP ":9:remember:8");
    uint64_t idle = actor_stack(&worker, SHOP ":11:work:10;" SHOP_LIBRARY ":70:get:69");
    actor_name_thread(&server, 3, "pool", THREAD_RUNNING);
    for (int tick = 0; tick < 100; tick++) {
        ACTOR_SPEND(&server, cart, [METRIC_PYTHON] = 40 * NS_PER_MS, [METRIC_SAMPLES] = 4);
        actor_add(&server, (struct delta_entry){home,
                                                3,
                                                {[METRIC_NATIVE] = 20 * NS_PER_MS,
                                                 [METRIC_SAMPLES] = 2,
                                                 [METRIC_ALLOC] = 5 * MB,
                                                 [METRIC_COPY] = 24 * MB}});
        ACTOR_SPEND(&server, leak, [METRIC_ALLOC] = MB / 5, [METRIC_PYTHON_ALLOC] = MB / 5);
        ACTOR_HOLD(&server, leak, [METRIC_LIVE] = MB / 5, [METRIC_BLOCKS_BORN] = 3);
        ACTOR_SPEND(&worker, idle, [METRIC_WAIT_LOCK] = 100 * NS_PER_MS);
        server.status.samples += 6;
        server.status.overhead_ns += NS_PER_MS;
        server.status.rss_bytes = 50 * MB;
        actor_tick(&server, 100);
        actor_tick(&worker, 100);
    }
    for (struct source_request request; profile_next_source_request(profile, &request);)
        if (strcmp(request.path, SHOP) == 0)
            profile_set_source(profile, request.file_id, SOURCE_PRESENT, span_of(source));
    actor_exit(&worker);
    actor_exit(&server);
    return profile;
}
