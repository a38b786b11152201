#include "sampler/thread/idle.h"

#include "base/clock.h"
#include "base/number.h"

#define FEW_THREADS 64
#define MAX_PAUSE_FEW_NS (40 * NS_PER_MS)

/* A pause is one of this many parts of the wait; of fewer, the larger the crowd. */
#define MOST_PARTS 32
#define LEAST_PARTS 8
#define PARTS_TIMES_THREADS 8192

/* A crowd is checked in groups, one a turn, so each report holds the same amount of its waiting. */
#define TURN_NS (100 * NS_PER_MS)
#define GROUP_SIZE 250
#define LEAST_GROUPS 2
#define MOST_GROUPS 10

struct idle_check idle_next_check(int64_t now_ns, int64_t quiet_since_ns, int index, int alive)
{
    int64_t parts = number_within(PARTS_TIMES_THREADS / (alive + 1), LEAST_PARTS, MOST_PARTS);
    int64_t pause_ns = (now_ns - quiet_since_ns) / parts;
    if (alive <= FEW_THREADS)
        return (struct idle_check){now_ns + number_min(pause_ns, MAX_PAUSE_FEW_NS), false};
    int64_t groups = number_within(alive / GROUP_SIZE, LEAST_GROUPS, MOST_GROUPS);
    if (pause_ns < groups * TURN_NS)
        return (struct idle_check){now_ns + pause_ns, false};
    int64_t turn = now_ns / TURN_NS;
    return (struct idle_check){(turn + groups - (turn + index) % groups) * TURN_NS, true};
}
