#include "outside/idle.h"

#include "base/clock.h"
#include "base/number.h"

#define FEW_THREADS 32
#define QUIET_NS (100 * NS_PER_MS)
/* Linux adds up a process's clock thread by thread, at 0.15 us each when they are idle. */
#define CLOCK_PAUSE_EACH_NS (40 * NS_PER_US)
/* Checks that find nothing may take about a hundredth of a core, and two rounds may be saved up. */
#define CHECK_PRICE_NS (600 * NS_PER_US)
#define SAVED_ROUNDS 2
/* A surplus is normally gone by the next sweep. One that lasts may hide a thread that has moved. */
#define MAX_SURPLUS_NS (250 * NS_PER_MS)
/* A wait is taken to go on unseen for one part in so many of its length. */
#define UNSEEN_SHARE 8

int64_t idle_clock_pause_ns(const struct thread_table *table)
{
    return table->threads.count > FEW_THREADS ? (int64_t)table->threads.count * CLOCK_PAUSE_EACH_NS
                                              : 0;
}

bool idle_holds(const struct thread_table *table, const struct outside_thread *thread,
                int64_t now_ns)
{
    return table->threads.count > FEW_THREADS && thread_table_is_waiting(thread) &&
           thread->clocks.slices && !thread->search_put_off && !thread->is_missing &&
           !thread->ended && now_ns - thread->quiet_since_ns > QUIET_NS;
}

int64_t idle_waited_until(const struct idle_search *search, const struct outside_thread *thread,
                          int64_t now_ns)
{
    int64_t known_ns = number_max(search->explained_ns, thread->checked_ns);
    return number_min(now_ns, known_ns + (known_ns - thread->quiet_since_ns) / UNSEEN_SHARE);
}

static bool is_wanted(const struct idle_search *search, int64_t now_ns)
{
    int64_t since_ns = number_max(search->explained_ns, search->round_ended_ns);
    return search->unexplained_ns > 0 ||
           (search->unexplained_ns < 0 && now_ns - since_ns > MAX_SURPLUS_NS);
}

static void note_waker(struct idle_search *search, pid_t tid)
{
    for (size_t i = 0; i < IDLE_WAKERS; i++)
        if (search->wakers[i] == tid)
            return;
    search->wakers[search->next_waker++ % IDLE_WAKERS] = tid;
}

/* False when the search must stop for this sweep. */
static bool try_thread(struct idle_search *search, struct outside_thread *thread, int64_t now_ns,
                       idle_checker *check, void *context)
{
    if (!is_wanted(search, now_ns) || search->spent_until_ns > now_ns)
        return false;
    int64_t before_ns = search->unexplained_ns;
    check(context, thread);
    search->round_left_ns -= before_ns - search->unexplained_ns;
    if (search->unexplained_ns == before_ns)
        search->spent_until_ns += CHECK_PRICE_NS;
    else
        note_waker(search, thread->tid);
    return true;
}

/* True if every idle thread has now been checked since the round began. */
static bool continue_round(struct idle_search *search, const struct thread_table *table,
                           int64_t now_ns, idle_checker *check, void *context)
{
    size_t count = table->threads.count;
    for (size_t i = 0; i < IDLE_WAKERS + count; i++) {
        struct outside_thread *thread = i < IDLE_WAKERS
                                            ? thread_table_find(table, search->wakers[i])
                                            : table->threads.items[i - IDLE_WAKERS];
        if (thread && thread->checked_ns < search->round_ns && !thread->ended &&
            !try_thread(search, thread, now_ns, check, context))
            return false;
    }
    return true;
}

int64_t idle_search(struct idle_search *search, const struct thread_table *table, int64_t now_ns,
                    idle_checker *check, void *context)
{
    if (is_wanted(search, now_ns)) {
        int64_t saved_ns = SAVED_ROUNDS * (int64_t)table->threads.count * CHECK_PRICE_NS;
        search->spent_until_ns = number_max(search->spent_until_ns, now_ns - saved_ns);
        if (!search->round_ns) {
            search->round_ns = now_ns;
            search->round_left_ns = search->unexplained_ns;
        }
        if (continue_round(search, table, now_ns, check, context)) {
            search->unexplained_ns -= search->round_left_ns;
            search->round_ended_ns = now_ns;
            search->round_ns = 0;
            return search->round_left_ns;
        }
    }
    if (!search->unexplained_ns) {
        search->explained_ns = now_ns;
        search->round_ns = 0;
    }
    return 0;
}
