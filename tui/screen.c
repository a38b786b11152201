#include "tui/screen.h"

#include "profile/query/callees.h"
#include "profile/query/gpu_use.h"
#include "profile/query/resident.h"
#include "report/replay.h"
#include "tui/bars.h"
#include "tui/terminal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define LATE_NS (2 * NS_PER_S)

enum {
    HEADER_TREND_POINTS = 40,
    /* With fewer rows, all of them go to the page. */
    BARS_FROM_ROWS = 5,
};

static struct page *page_new(const struct view *view)
{
    struct page *page = alloc_zeroed(1, sizeof *page);
    page->view = view;
    page->state = alloc_zeroed(1, view->state_size + 1);
    snprintf(page->crumb.text, sizeof page->crumb.text, "%s", view->title);
    return page;
}

static void page_free(struct page *page)
{
    if (page->view->close)
        page->view->close(page);
    list_free(&page->list);
    free(page->state);
    free(page);
}

static void close_trail(struct screen *screen)
{
    while (screen->trail.count > 0)
        page_free(screen->trail.items[--screen->trail.count]);
}

void screen_start(struct screen *screen)
{
    if (!screen->diff)
        query_keep_sums(screen->profile);
    screen->catalog.profile = screen->profile;
    screen->catalog_before.profile = screen->diff ? screen->diff->before : NULL;
    screen->period.window = WINDOW_RECENT;
    screen->opened_ns = clock_now();
    screen->query = query_default(screen->profile);
    screen->query.threshold_percent = screen->options->threshold;
    screen->reduced = screen->options->reduced;
    screen->sort_chosen =
        screen->options->sort && column_find(screen->options->sort, &screen->sort);
    if (!screen->sort_chosen)
        screen->sort = COLUMN_CPU;
    for (size_t i = 0; i < TABS_MAX && screen->layout->tabs[i]; i++)
        screen->tabs[screen->tab_count++] = page_new(screen->layout->tabs[i]);
    screen->area = terminal_begin_frame();
    screen_refresh(screen);
}

void screen_free(struct screen *screen)
{
    replay_blur(screen->options->replay, screen->profile);
    close_trail(screen);
    free(screen->trail.items);
    for (size_t i = 0; i < screen->tab_count; i++)
        page_free(screen->tabs[i]);
    table_free(&screen->lines);
    catalog_free(&screen->catalog);
    catalog_free(&screen->catalog_before);
}

struct page *screen_page(const struct screen *screen)
{
    size_t depth = screen->trail.count;
    return depth > 0 ? screen->trail.items[depth - 1] : screen->tabs[screen->tab];
}

/* A viewer that attaches late starts with all that it has missed. */
static void catch_up(struct screen *screen)
{
    int64_t length_ns = screen->run.now_ns - screen->run.start_ns;
    if (!screen->opened_ns || !screen->session || session_launched(screen->session) ||
        length_ns - (clock_now() - screen->opened_ns) < LATE_NS)
        return;
    screen->opened_ns = 0;
    if (!screen->period.held && screen->period.window == WINDOW_RECENT)
        period_show(&screen->period, WINDOW_WHOLE_RUN);
}

static void follow_session(struct screen *screen)
{
    enum session_state state = screen->session ? session_state(screen->session) : SESSION_FINISHED;
    if (state == SESSION_FINISHED && screen->state != state && !screen->period.held)
        period_show(&screen->period, WINDOW_WHOLE_RUN);
    if (screen->session && !session_has_program(screen->session))
        prompt_program_ended(screen);
    screen->state = state;
    screen->silence_ns = screen->session ? session_silence_ns(screen->session) : 0;
    screen->run = profile_run(screen->profile);
    catch_up(screen);
}

static bool shows_timeline(const struct screen *screen)
{
    return !screen->diff && !screen->run.totals_only && (screen->period.held || !screen->session);
}

static void query_timeline(struct screen *screen)
{
    struct query query = screen->query;
    query.window = WINDOW_WHOLE_RUN;
    summary_query(&screen->timeline, screen->profile, &query, TREND_MAX_POINTS);
}

/* While a recording is in focus, the time line stays as it was. */
static void follow_period(struct screen *screen)
{
    struct replay *replay = screen->options->replay;
    if (replay && screen->period.past)
        replay_focus(replay, screen->profile, screen->period.from_ns, screen->period.to_ns);
    else
        replay_blur(replay, screen->profile);
    if (shows_timeline(screen) && !replay_is_focused(replay))
        query_timeline(screen);
}

void screen_refresh(struct screen *screen)
{
    follow_session(screen);
    follow_period(screen);
    period_apply(&screen->period, &screen->query);
    summary_query(&screen->summary, screen->profile, &screen->query, HEADER_TREND_POINTS);
    screen->limit_in_ns = resident_time_to_limit(screen->profile, &screen->query, &screen->summary);
    screen->gpu_idlest_line = gpu_use_idlest_line(screen->profile, &screen->query);
    alerts_refresh(screen);
    struct page *page = screen_page(screen);
    list_clear(&page->list);
    page->view->refresh(screen, page);
    list_settle(&page->list);
}

void screen_draw(struct screen *screen)
{
    struct area area = screen->area = terminal_begin_frame();
    struct area footer = area_take_bottom(&area, area.height >= BARS_FROM_ROWS ||
                                                     screen->prompt.kind != PROMPT_NONE);
    screen->layout->draw_header(screen, &area);
    bars_draw_tabs(screen, area_take_top(&area, screen->area.height >= BARS_FROM_ROWS));
    if (screen->trail.count > 0 && area.height >= BARS_FROM_ROWS)
        bars_draw_breadcrumb(screen, area_take_top(&area, 1));
    if (shows_timeline(screen))
        bars_draw_timeline(screen, area_take_bottom(&area, area.height >= BARS_FROM_ROWS));
    struct page *page = screen_page(screen);
    page->view->draw(screen, page, area);
    if (screen->prompt.kind != PROMPT_NONE)
        prompt_draw(screen, footer);
    else
        bars_draw_footer(screen, footer);
    terminal_end_frame();
}

struct place screen_place(const struct screen *screen)
{
    const struct page *page = screen_page(screen);
    const struct item *item = list_selected(&page->list);
    bool picked =
        item && item->place.file && (page->list.followed || !page_is(page, VIEW_OF_ONE_LINE));
    if (picked)
        return item->place;
    return page_is(page, VIEW_OF_ONE_LINE) ? page->place : (struct place){0};
}

void screen_show_tab(struct screen *screen, size_t tab)
{
    if (page_is(screen->tabs[tab], VIEW_OF_SOURCE))
        screen->tabs[tab]->place = screen_place(screen);
    close_trail(screen);
    screen->tab = tab;
    screen_refresh(screen);
}

char screen_tab_key(const struct screen *screen, enum view_flag flag)
{
    for (size_t i = 0; i < screen->tab_count; i++)
        if (page_is(screen->tabs[i], flag))
            return (char)('1' + i);
    return 0;
}

const char *screen_tab_title(const struct screen *screen, enum view_flag flag)
{
    char key = screen_tab_key(screen, flag);
    return key ? screen->tabs[key - '1']->view->title : NULL;
}

void screen_show_tab_of_key(struct screen *screen, int key)
{
    if ((size_t)(key - '1') < screen->tab_count)
        screen_show_tab(screen, (size_t)(key - '1'));
}

void screen_push(struct screen *screen, const struct view *view, const struct item *subject)
{
    struct page *page = page_new(view);
    if (subject) {
        page->line_id = subject->line_id;
        page->place = page->line_id ? profile_line(screen->profile, page->line_id) : subject->place;
        if (page_is(page, VIEW_OF_ONE_LINE) && page->place.kind == FRAME_PYTHON)
            page->crumb = catalog_where(&screen->catalog, page->place);
        else
            page->crumb = catalog_function(&screen->catalog, page->place);
    }
    ARRAY_PUSH(screen->trail, page);
    screen_refresh(screen);
}

void screen_pop(struct screen *screen)
{
    page_free(screen->trail.items[--screen->trail.count]);
    screen_refresh(screen);
}

void screen_pause(struct screen *screen)
{
    period_pause(&screen->period, &screen->summary.basis);
    query_timeline(screen);
}

void screen_go_to(struct screen *screen, int64_t from_ns, int64_t to_ns)
{
    while (page_is(screen_page(screen), VIEW_OF_WHOLE_RUN))
        page_free(screen->trail.items[--screen->trail.count]);
    period_go_to(&screen->period, &screen->run, from_ns, to_ns);
    screen_refresh(screen);
    int64_t shown_ns = screen->summary.basis.to_ns - screen->summary.basis.from_ns;
    if (shown_ns > 2 * (to_ns - from_ns) + LATE_NS)
        screen_say(screen, STYLE_WARNING, "That time is kept only in steps of %s; see --record-dir",
                   cell_duration(shown_ns).text);
}

void screen_query_lines(struct screen *screen)
{
    if (screen->with_callees)
        callees_query(&screen->lines, screen->profile, &screen->query);
    else
        table_query_unsorted(&screen->lines, screen->profile, &screen->query, TABLE_LINES);
}

enum column_id screen_memory_column(const struct screen *screen)
{
    const struct basis *basis = &screen->summary.basis;
    bool says_more = !column_measured(COLUMN_NET, basis) ||
                     column_get(COLUMN_RESIDENT)->has_news(&(struct row){.cost = basis->total});
    return says_more && column_measured(COLUMN_RESIDENT, basis) ? COLUMN_RESIDENT : COLUMN_NET;
}

void screen_narrow(struct screen *screen, uint32_t process, uint32_t thread)
{
    screen->query.process = process;
    screen->query.thread = thread;
    screen_refresh(screen);
}

void screen_narrow_to_label(struct screen *screen, uint32_t label_id)
{
    if (screen->run.totals_only) {
        screen_say(screen, STYLE_PLAIN, "A JSON profile has no stacks to narrow; a recording has");
        return;
    }
    screen->query.label = label_id;
    if (label_id)
        screen_say(screen, STYLE_PLAIN,
                   "Every view now has only this %s. 1 shows its lines, Esc all",
                   profile_label(screen->profile, label_id).kind);
    screen_refresh(screen);
}

void screen_reset_columns(struct screen *screen)
{
    for (size_t i = 0; i < screen->tab_count; i++)
        screen->tabs[i]->sheet = (struct sheet){0};
}

void screen_say(struct screen *screen, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(screen->message.message, sizeof screen->message.message, format, arguments);
    va_end(arguments);
    screen->message_style = style;
}

void screen_leave(struct screen *screen, enum tui_exit exit)
{
    screen->leaving = true;
    screen->exit = exit;
}
