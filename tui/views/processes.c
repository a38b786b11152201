/* The tree of processes with their threads. Choosing one narrows every view to it. */
#include "profile/query/kills.h"
#include "tui/items.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define NOT_PROFILED "(not profiled) "

enum {
    ID_WIDTH = 7,
    STATE_WIDTH = 8,
    RSS_WIDTH = 7,
    INDENT_MAX = 12,
};

static const enum column_id columns[] = {
    COLUMN_CPU,  COLUMN_GIL, COLUMN_PYTHON, COLUMN_NATIVE,    COLUMN_SYSTEM,
    COLUMN_WAIT, COLUMN_GPU, COLUMN_NET,    COLUMN_CPU_TREND, COLUMN_COUNT,
};

static const char *state_name(const struct process *process, const struct thread *thread)
{
    static const char *const names[] = {
        [THREAD_RUNNING] = "running", [THREAD_WAIT_IO] = "I/O",  [THREAD_WAIT_SLEEP] = "sleep",
        [THREAD_WAIT_LOCK] = "lock",  [THREAD_WAIT_GIL] = "GIL", [THREAD_RUNNABLE] = "runnable",
        [THREAD_ENDED] = "ended",
    };
    if (process->end_ns != 0)
        return "ended";
    if (!thread)
        return "";
    return thread->id != THREAD_SHORT_LIVED && thread->state < COUNT_OF(names)
               ? names[thread->state]
               : "";
}

static void draw_row(struct screen *screen, const struct item *item, struct pen *pen)
{
    const struct row *row = item->row;
    const struct process *process = profile_process(screen->profile, row->id);
    if (!process)
        return;
    const struct thread *thread = row->thread ? profile_thread(process, row->thread) : NULL;
    const char *state = state_name(process, thread);
    bool ended = strcmp(state, "ended") == 0, busy = strcmp(state, "running") == 0;
    uint64_t id = thread ? thread->tid : row->thread ? 0 : process->pid;
    char number[24] = "";
    if (id != 0)
        snprintf(number, sizeof number, "%" PRIu64, id);
    struct cell rss = {0};
    if (!process->measured)
        rss.text[0] = '-';
    if (!row->thread && !ended && process->status.rss_bytes > 0)
        rss = cell_bytes((double)process->status.rss_bytes, false);

    sheet_draw_cells(screen, item, pen);
    pen_right(pen, process->measured ? STYLE_MEMORY : STYLE_FAINT, rss.text, RSS_WIDTH);
    pen_right(pen, row->thread ? STYLE_FAINT : STYLE_ACCENT, number, ID_WIDTH + 1);
    if (process->ending.fate == FATE_KILLED && !row->thread)
        pen_format(pen, STYLE_WARNING, " %-*s ", STATE_WIDTH, kills_state(process->ending).text);
    else
        pen_format(pen, busy ? STYLE_GOOD : STYLE_FAINT, " %-*s ", STATE_WIDTH, state);
    pen_take(pen, MIN(INDENT_MAX, 2 * MAX(0, row->depth - 1)));
    if (row->depth > 0)
        pen_text(pen, STYLE_FAINT, row->thread ? "· " : "└ ");
    if (!process->measured && !row->thread)
        pen_text(pen, STYLE_WARNING, NOT_PROFILED);
    bool chosen = row->id == screen->query.process && row->thread == screen->query.thread;
    enum style style = ended ? STYLE_FAINT : row->thread ? STYLE_PLAIN : STYLE_STRONG;
    pen_fit(pen, chosen ? STYLE_BADGE_WARNING : style, item->data);
}

static bool has_several_hosts(const struct profile *profile)
{
    for (size_t i = 1; i < profile_process_count(profile); i++)
        if (strcmp(profile_process_at(profile, i)->host, profile_process_at(profile, 0)->host) != 0)
            return true;
    return false;
}

static char *name_of(const struct process *process, uint32_t thread, bool with_host)
{
    if (thread)
        return alloc_text(span_of(items_thread_name(process, thread).text));
    char *command =
        process->title ? profile_process_title(process) : profile_short_command(process->command);
    if (!with_host)
        return command;
    char *name = alloc_format("%s: %s", process->host, command);
    free(command);
    return name;
}

static void refresh(struct screen *screen, struct page *page)
{
    struct table *table = page->state;
    bool with_host = has_several_hosts(screen->profile);
    /* A JSON profile has only the sums over its processes. */
    bool summed = screen->run.totals_only && screen->run.processes > 1;
    table_query(table, screen->profile, &screen->query, TABLE_PROCESSES);
    for (size_t i = 0; i < table->count; i++) {
        struct row *row = table->rows[i];
        const struct process *process = profile_process(screen->profile, row->id);
        if (!process || (screen->reduced && row->thread && !row->active))
            continue;
        if (row->thread == THREAD_SHORT_LIVED && !row->active)
            continue;
        const char *name = list_keep(&page->list, name_of(process, row->thread, with_host));
        char *searched = alloc_format("%" PRIu64 " %s%s", process->pid,
                                      process->measured ? "" : NOT_PROFILED, name);
        items_add(screen, (struct item){.key = list_key(row->id, row->thread),
                                        .draw = draw_row,
                                        .text = list_keep(&page->list, searched),
                                        .row = row,
                                        .table = table,
                                        .unmeasured = summed ? ~0U : ~process->measured,
                                        .data = name});
    }
}

static void draw(struct screen *screen, struct page *page, struct area area)
{
    (void)page;
    int fixed = RSS_WIDTH + ID_WIDTH + STATE_WIDTH + 3;
    struct pen heading = sheet_begin(screen, &area, fixed + area.width / 3);
    pen_format(&heading, STYLE_HEADING, "%*s %*s %-*s COMMAND or THREAD", RSS_WIDTH, "RSS",
               ID_WIDTH, "PID", STATE_WIDTH, "STATE");
    items_draw(screen, area);
    items_draw_empty(screen, area, "No process was running in this window.");
}

static bool request(struct screen *screen, struct page *page, enum request request)
{
    const struct item *item = list_selected(&page->list);
    if (request != REQUEST_ENTER || !item)
        return false;
    uint32_t process = item->row->id, thread = item->row->thread;
    bool again = process == screen->query.process && thread == screen->query.thread;
    screen_narrow(screen, again ? 0 : process, again ? 0 : thread);
    return true;
}

const struct view processes_view = {
    .title = "Processes",
    .hints = "Enter show only this\tEsc show all\tr reduced\t/ search\tw window\tSpace pause\t",
    .state_size = sizeof(struct table),
    .columns = columns,
    .rows = TABLE_PROCESSES,
    .refresh = refresh,
    .draw = draw,
    .request = request,
    .close = items_close_table,
};
