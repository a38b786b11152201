#include "tui/tui.h"

#include "capture/channel.h"
#include "tui/requests.h"

#include <stdlib.h>
#include <sys/param.h>

/* How soon to look again while a change would be waited for: the first figures, or an echo. */
#define EAGER_DELAY_NS (100 * NS_PER_MS)
#define TYPING_DELAY_NS (20 * NS_PER_MS)
#define EAGER_FOR_NS NS_PER_S
/* A huge profile is refreshed less often, to keep the screen near 1% of a core. */
#define DELAY_PER_COST 100
#define SLOWEST_DELAY_NS (3 * NS_PER_S)
/* Half the time between two pieces of news. */
#define MOST_SLACK_NS (CHANNEL_TICK_NS / 2)
/* With a longer delay, leaving a refresh out would make the clock miss seconds. */
#define SKIPPED_UP_TO_S 0.5
/* What the bars around the Output view take of the terminal's height. */
#define BAR_ROWS 6

struct pace {
    /* The profile has changed since the last refresh, which was then and took that much CPU. */
    bool stale;
    /* The last refresh that was due was left out. */
    bool skipped;
    int64_t refreshed_ns, cost_ns;
};

static int64_t delay_ns(const struct screen *screen, const struct pace *pace)
{
    int64_t delay = (int64_t)(screen->options->delay_s * (double)NS_PER_S);
    if (screen->prompt.kind == PROMPT_PROGRAM)
        return TYPING_DELAY_NS;
    if (!screen->session || session_state(screen->session) != screen->state)
        return 0;
    if (screen->state == SESSION_RUNNING &&
        screen->run.now_ns - screen->run.start_ns < EAGER_FOR_NS)
        delay = MIN(delay, EAGER_DELAY_NS);
    return MAX(delay, MIN(pace->cost_ns * DELAY_PER_COST, SLOWEST_DELAY_NS));
}

static bool has_session_news(const struct screen *screen)
{
    return session_state(screen->session) != screen->state ||
           session_silence_ns(screen->session) != screen->silence_ns;
}

/* Negative when no refresh is to come. */
static int64_t time_to_refresh(const struct screen *screen, const struct pace *pace)
{
    if (!pace->stale || (screen->period.held && !has_session_news(screen)))
        return -1;
    return MAX(0, pace->refreshed_ns + delay_ns(screen, pace) - clock_now());
}

/* Whether the program has only waited since the last refresh. */
static bool has_rested(const struct screen *screen)
{
    struct query query = query_default(screen->profile);
    query.window = WINDOW_RANGE;
    query.from_ns = screen->run.now_ns;
    query.to_ns = profile_run(screen->profile).now_ns;
    struct summary since;
    summary_query(&since, screen->profile, &query, 0);
    struct cost total = since.basis.total;
    uint64_t written;
    profile_output(screen->profile, &written);
    return screen->state == SESSION_RUNNING && !has_session_news(screen) &&
           written == screen->alerts.written && cost_cpu(&total) < NS_PER_MS &&
           total.values[METRIC_ALLOC] == 0 && total.values[METRIC_GPU] == 0;
}

/* Draws too. Every second one is left out while the program rests, and returns false. */
static bool refresh(struct screen *screen, struct pace *pace)
{
    if (!pace->skipped && screen->options->delay_s <= SKIPPED_UP_TO_S && has_rested(screen)) {
        pace->skipped = true;
        pace->refreshed_ns = clock_now();
        return false;
    }
    int64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    screen_refresh(screen);
    screen_draw(screen);
    *pace = (struct pace){.refreshed_ns = clock_now(),
                          .cost_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - before};
    return true;
}

/* `given` is the size that the program's terminal was last set to. */
static void fit_program(const struct screen *screen, struct area *given)
{
    struct area wanted = {.height = MAX(1, screen->area.height - BAR_ROWS),
                          .width = screen->area.width};
    if (!screen->session || !session_has_program(screen->session) ||
        (wanted.height == given->height && wanted.width == given->width))
        return;
    session_resize(screen->session, wanted.height, wanted.width);
    *given = wanted;
}

static bool take_input(struct screen *screen)
{
    bool any = false;
    for (struct input input; !screen->leaving && terminal_read(&input); any = true) {
        if (input.kind != INPUT_RESIZE) {
            requests_handle(screen, &input);
            continue;
        }
        screen->area = terminal_begin_frame();
        screen_refresh(screen);
    }
    return any;
}

static void loop(struct screen *screen)
{
    struct session *session = screen->session;
    struct pace pace = {0};
    struct area program_size = {0};
    for (bool changed = true; !screen->leaving;) {
        fit_program(screen, &program_size);
        if (changed)
            screen_draw(screen);
        /* A refresh saves a wake-up by going with the news, if that comes at about its time. */
        int64_t slack_ns = MIN(delay_ns(screen, &pace) / 4, MOST_SLACK_NS);
        int64_t left_ns = time_to_refresh(screen, &pace);
        enum wakeup wakeup = terminal_wait(screen->terminal, session ? session_fd(session) : -1,
                                           left_ns > 0 ? left_ns + slack_ns : left_ns);
        bool news = wakeup == WAKEUP_OTHER_READY;
        if (news)
            pace.stale |= session_pump(session);
        if (wakeup == WAKEUP_HANGUP || (session && session_should_leave(session)))
            screen_leave(screen, TUI_CLOSED);
        changed = !news && take_input(screen);
        left_ns = time_to_refresh(screen, &pace);
        if (left_ns >= 0 && left_ns <= (news ? slack_ns : 0))
            changed &= !refresh(screen, &pace);
    }
}

static enum tui_exit show(struct screen *screen, struct error *error)
{
    screen->terminal = terminal_open(screen->options->mouse, error);
    if (!screen->terminal)
        return TUI_FAILED;
    screen->theme = theme_start(screen->options->colour, screen->options->ascii);
    screen_start(screen);
    loop(screen);
    screen_free(screen);
    terminal_close(screen->terminal);
    return screen->exit;
}

enum tui_exit tui_run(const struct layout *layout, struct session *session, struct profile *profile,
                      const struct tui_options *options, struct error *error)
{
    struct screen screen = {
        .layout = layout, .options = options, .session = session, .profile = profile};
    return show(&screen, error);
}

bool tui_run_diff(const struct layout *layout, const struct diff *diff,
                  const struct tui_options *options, struct error *error)
{
    struct screen screen = {
        .layout = layout, .options = options, .profile = diff->after, .diff = diff};
    return show(&screen, error) != TUI_FAILED;
}
