#include "tui/requests.h"

#include "profile/model/marks.h"
#include "profile/model/scope.h"
#include "report/replay.h"
#include "tui/editor.h"
#include "tui/items.h"

#include <stdio.h>

enum {
    WHEEL_ROWS = 3
};

static void drill_down(struct screen *screen)
{
    const struct item *item = list_selected(&screen_page(screen)->list);
    if (!item || !item->place.file)
        return;
    struct item subject = *item;
    if (!subject.line_id)
        subject.line_id = profile_find_line(screen->profile, item->place.file_id, item->place.line);
    if (subject.line_id)
        screen_push(screen, screen->layout->detail, &subject);
    else
        screen_say(screen, STYLE_PLAIN, "This line has not been seen running");
}

/* Undoes one thing at a time, the latest kind first. */
static void come_back(struct screen *screen)
{
    if (screen->trail.count > 0) {
        screen_pop(screen);
        return;
    }
    if (screen->search.text[0])
        screen->search.text[0] = '\0';
    else if (screen->filter.text[0])
        screen->filter.text[0] = '\0';
    else if (screen->query.label)
        screen->query.label = 0;
    else if (screen->query.process)
        screen->query.process = screen->query.thread = 0;
    else if (screen->period.held)
        period_resume(&screen->period);
    else
        screen->tab = 0;
    screen_refresh(screen);
}

static void open_help(struct screen *screen)
{
    screen_push(screen, screen->layout->help, NULL);
}

static void quit(struct screen *screen)
{
    if (screen->session && session_has_program(screen->session))
        prompt_open(screen, PROMPT_QUIT);
    else
        screen_leave(screen, TUI_CLOSED);
}

static void search_again(struct screen *screen, int direction)
{
    if (!screen->search.text[0])
        screen_say(screen, STYLE_PLAIN, "Press / to search first");
    else if (!items_search(screen, direction))
        screen_say(screen, STYLE_WARNING, "No match for %s", screen->search.text);
}

static void edit(struct screen *screen)
{
    editor_open(screen, screen_place(screen));
}

static void start_typing(struct screen *screen)
{
    if (!screen->session || !session_has_program(screen->session)) {
        screen_say(screen, STYLE_WARNING, "Only a running program that pytop launched takes keys");
        return;
    }
    period_resume(&screen->period);
    prompt_open(screen, PROMPT_PROGRAM);
    screen_show_tab_of_key(screen, screen_tab_key(screen, VIEW_OF_OUTPUT));
}

static void offer_agent(struct screen *screen)
{
    if (screen->options->can_inject && session_state(screen->session) == SESSION_RUNNING)
        prompt_open(screen, PROMPT_INJECT);
    else
        screen_say(screen, STYLE_WARNING, "Only a program that plain -p reads can take the agent");
}

/* As "Lines and Functions". */
static struct label sorted_tabs(const struct screen *screen)
{
    struct label titles = {""};
    for (size_t i = 0; i < screen->tab_count; i++) {
        size_t used = strlen(titles.text);
        if (page_is(screen->tabs[i], VIEW_SORTED))
            snprintf(titles.text + used, sizeof titles.text - used, "%s%s", used ? " and " : "",
                     screen->tabs[i]->view->title);
    }
    return titles;
}

static void sort_by(struct screen *screen, enum column_id id, bool inverted)
{
    screen->sort = id;
    screen->sort_chosen = true;
    screen->inverted = inverted;
    if (!page_is(screen_page(screen), VIEW_SORTED))
        screen_say(screen, STYLE_PLAIN, "%s are now sorted by %s%s", sorted_tabs(screen).text,
                   column_get(id)->title, inverted ? ", smallest first" : "");
    screen_refresh(screen);
}

/* Asked for again, it is the other kind. */
static enum column_id memory_order(const struct screen *screen)
{
    enum column_id other = screen->sort == COLUMN_NET ? COLUMN_RESIDENT : COLUMN_NET;
    bool again =
        (screen->sort == COLUMN_NET || screen->sort == COLUMN_RESIDENT) && !screen->inverted;
    return again && column_measured(other, &screen->summary.basis) ? other
                                                                   : screen_memory_column(screen);
}

static bool handle_sorting(struct screen *screen, enum request request)
{
    const enum column_id named[] = {COLUMN_CPU, memory_order(screen), COLUMN_WALL};
    if (request == REQUEST_INVERT)
        sort_by(screen, screen->sort, !screen->inverted);
    else if (request >= REQUEST_SORT_CPU && request <= REQUEST_SORT_WALL)
        sort_by(screen, named[request - REQUEST_SORT_CPU], false);
    else if (request != REQUEST_SORT_NEXT && request != REQUEST_SORT_PREVIOUS)
        return false;
    else if (page_is(screen_page(screen), VIEW_SORTED))
        sort_by(screen, sheet_next_order(screen, request == REQUEST_SORT_NEXT ? 1 : -1), false);
    else
        screen_say(screen, STYLE_PLAIN, "This view has an order of its own");
    return true;
}

static void step(struct screen *screen, bool back)
{
    if (!period_step(&screen->period, &screen->run, back))
        screen_say(screen, STYLE_PLAIN, "This is the %s", back ? "start of the run" : "latest");
}

static void mark(struct screen *screen)
{
    if (screen->state == SESSION_FINISHED) {
        screen_say(screen, STYLE_PLAIN, "The run is over; [ and ] step through it");
        return;
    }
    profile_set_mark(screen->profile);
    period_show(&screen->period, WINDOW_SINCE_MARK);
}

static void toggle_yours(struct screen *screen)
{
    struct place place = screen_place(screen);
    /* Memory is counted again, which takes the whole history. */
    replay_blur(screen->options->replay, screen->profile);
    if (screen->run.totals_only) {
        screen_say(screen, STYLE_WARNING, "A JSON profile has no stacks, so its costs cannot move");
    } else if (!place.file || place.kind != FRAME_PYTHON) {
        screen_say(screen, STYLE_PLAIN, "Select a line or a function of Python code first");
    } else if (!marks_toggle(screen->profile, place.file_id, !place.yours)) {
        screen_say(screen, STYLE_WARNING, "This package cannot be marked");
    } else {
        struct span package = scope_package_of(place.file);
        query_keep_sums(screen->profile);
        screen_reset_columns(screen);
        screen_say(screen, STYLE_GOOD, "%s your code: %.*s%s", place.yours ? "No longer" : "Now",
                   (int)package.size, package.data,
                   screen->query.scope == SCOPE_ALL ? "; press a to see only yours" : "");
    }
}

/* The requests that change what is asked of the profile. */
static bool handle_query(struct screen *screen, enum request request)
{
    struct period *period = &screen->period;
    if (request == REQUEST_WINDOW) {
        period_next_window(period, &screen->run);
    } else if (request == REQUEST_MARK) {
        mark(screen);
    } else if (request == REQUEST_EARLIER || request == REQUEST_LATER) {
        step(screen, request == REQUEST_EARLIER);
    } else if (request == REQUEST_PAUSE && period->held) {
        period_resume(period);
    } else if (request == REQUEST_PAUSE) {
        screen_pause(screen);
        return true;
    } else if (request == REQUEST_REDUCED) {
        screen->reduced = !screen->reduced;
        screen_page(screen)->list.centre = true;
    } else if (request == REQUEST_YOURS) {
        toggle_yours(screen);
    } else if (request == REQUEST_SCOPE) {
        screen->query.scope = screen->query.scope == SCOPE_ALL ? SCOPE_YOURS : SCOPE_ALL;
        screen_reset_columns(screen);
    } else if (request == REQUEST_UNIT) {
        screen->unit = (screen->unit + 1) % UNIT_COUNT;
        screen_reset_columns(screen);
    } else if (request == REQUEST_CALLEES && page_is(screen_page(screen), VIEW_WITH_CALLEES)) {
        screen->with_callees = !screen->with_callees;
    } else if (request == REQUEST_CALLEES || request == REQUEST_FOLD || request == REQUEST_VALUES) {
        screen_say(screen, STYLE_PLAIN, "That key is for another view: %s",
                   keys_binding(request)->help);
    } else {
        return false;
    }
    screen_refresh(screen);
    return true;
}

static bool handle_incident(struct screen *screen, enum request request)
{
    bool needs_history = request == REQUEST_GO_TO || request == REQUEST_COMPARE;
    if (needs_history && screen->run.totals_only)
        screen_say(screen, STYLE_PLAIN, "A JSON profile has no history; a recording has");
    else if (request == REQUEST_DUMP && screen->state != SESSION_RUNNING)
        screen_say(screen, STYLE_PLAIN, "Only a running program has threads to show; E has events");
    else if (request == REQUEST_DUMP)
        screen_push(screen, screen->layout->dump, NULL);
    else if (request == REQUEST_EVENTS)
        screen_push(screen, screen->layout->events, NULL);
    else if (request == REQUEST_COMPARE)
        screen_push(screen, screen->layout->change, NULL);
    else if (request == REQUEST_GO_TO)
        prompt_open(screen, PROMPT_TIME);
    else
        return false;
    return true;
}

static void handle_for_run(struct screen *screen, enum request request)
{
    if (handle_sorting(screen, request) || handle_query(screen, request) ||
        handle_incident(screen, request))
        return;
    if (request == REQUEST_ENTER)
        drill_down(screen);
    else if (request == REQUEST_PEAK)
        screen_push(screen, screen->layout->peak, NULL);
    else if (request == REQUEST_TYPE)
        start_typing(screen);
    else if (request == REQUEST_INJECT)
        offer_agent(screen);
    else if (request == REQUEST_SAVE)
        prompt_open(screen, PROMPT_SAVE);
}

static void handle_request(struct screen *screen, enum request request)
{
    static void (*const actions[REQUEST_COUNT])(struct screen *) = {
        [REQUEST_BACK] = come_back,
        [REQUEST_HELP] = open_help,
        [REQUEST_QUIT] = quit,
        [REQUEST_EDIT] = edit,
    };
    struct page *page = screen_page(screen);
    size_t tabs = screen->tab_count;
    if (page->view->request && page->view->request(screen, page, request))
        return;
    if (actions[request])
        actions[request](screen);
    else if (request == REQUEST_NEXT_VIEW || request == REQUEST_PREVIOUS_VIEW)
        screen_show_tab(screen,
                        (screen->tab + (request == REQUEST_NEXT_VIEW ? 1 : tabs - 1)) % tabs);
    else if (request == REQUEST_SEARCH || request == REQUEST_FILTER)
        prompt_open(screen, request == REQUEST_SEARCH ? PROMPT_SEARCH : PROMPT_FILTER);
    else if (request == REQUEST_NEXT_MATCH || request == REQUEST_PREVIOUS_MATCH)
        search_again(screen, request == REQUEST_NEXT_MATCH ? 1 : -1);
    else if (request == REQUEST_REDRAW)
        terminal_repaint();
    else if (request == REQUEST_SUSPEND)
        terminal_suspend();
    else if (!list_request(&page->list, request) && !screen->diff)
        handle_for_run(screen, request);
}

static void handle_key(struct screen *screen, int key)
{
    enum request request = keys_request(key);
    if (screen->prompt.kind != PROMPT_NONE)
        prompt_key(screen, key);
    else if (request != REQUEST_VIEW)
        handle_request(screen, request);
    else
        screen_show_tab_of_key(screen, key);
}

static void handle_click(struct screen *screen, int y, int x)
{
    struct page *page = screen_page(screen);
    uint32_t alerted = alerts_line_at(&screen->alerts, y, x);
    enum column_id column;
    size_t index;
    for (size_t i = 0; i < screen->tab_count; i++) {
        if (area_contains(screen->tab_areas[i], y, x)) {
            screen_show_tab(screen, i);
            return;
        }
    }
    if (alerted) {
        struct item item = items_leading_to(screen, alerted, 0);
        screen_push(screen, screen->layout->detail, &item);
    } else if (sheet_order_at(screen, y, x, &column)) {
        sort_by(screen, column, column == screen->sort && !screen->inverted);
    } else if (page->view->click && page->view->click(screen, page, y, x)) {
        return;
    } else if (list_find(&page->list, y, x, &index)) {
        bool again = index == page->list.selected && page->list.followed;
        list_select(&page->list, index);
        if (again)
            handle_request(screen, REQUEST_ENTER);
    }
}

void requests_handle(struct screen *screen, const struct input *input)
{
    screen->message.message[0] = '\0';
    if (input->kind == INPUT_KEY)
        handle_key(screen, input->key);
    else if (input->kind == INPUT_CLICK && screen->prompt.kind == PROMPT_NONE)
        handle_click(screen, input->y, input->x);
    else if (input->kind == INPUT_WHEEL_UP || input->kind == INPUT_WHEEL_DOWN)
        for (int row = 0; row < WHEEL_ROWS; row++)
            handle_request(screen, input->kind == INPUT_WHEEL_UP ? REQUEST_UP : REQUEST_DOWN);
}
