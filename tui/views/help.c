/* The keys, the columns, and everything that the header has no room to say. */
#include "base/text.h"
#include "profile/model/marks.h"
#include "profile/query/label_columns.h"
#include "tui/gpu_meters.h"
#include "tui/items.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    LABEL_WIDTH = 16
};

static void draw_entry(struct screen *screen, const struct item *item, struct pen *pen)
{
    (void)screen;
    struct pen term = pen_take(pen, LABEL_WIDTH);
    pen_format(&term, STYLE_KEY, "  %s", (const char *)item->data);
    pen_fit(pen, STYLE_PLAIN, item->text);
}

/* `term` must last; `meaning` is copied, and wrapped at spaces. */
static void add(struct screen *screen, const char *term, const char *meaning)
{
    struct list *list = &screen_page(screen)->list;
    for (; *meaning; term = "") {
        struct span row = text_line(meaning, MAX(20, screen->area.width - LABEL_WIDTH - 1));
        meaning += row.size;
        ARRAY_PUSH(list->items, (struct item){.key = list->items.count + 1,
                                              .draw = draw_entry,
                                              .text = list_keep(list, alloc_text(row)),
                                              .data = term});
    }
}

static void add_keys(struct screen *screen, struct list *list)
{
    for (enum request request = REQUEST_NONE; request < REQUEST_COUNT; request++) {
        const struct binding *binding = keys_binding(request);
        if (binding->section)
            list_add_title(list, binding->section);
        if (request == REQUEST_VIEW)
            add(screen,
                list_keep(list, alloc_format("1-%zu %s", screen->tab_count, binding->label)),
                binding->help);
        else if (binding->label)
            add(screen, binding->label, binding->help);
    }
}

static void add_columns(struct screen *screen, struct list *list)
{
    list_add_title(list, "Columns");
    for (enum column_id id = 0; id < COLUMN_COUNT; id++)
        if (!column_is_foreign(id, &screen->summary.basis))
            add(screen, column_get(id)->title, column_get(id)->help);
    add(screen, "Mem", "in the header, the kernel's RSS of all processes, with a shared page once");
    if (screen->summary.basis.measured & MEASURED_GPU_IDLE)
        add(screen, "GPU idle",
            "in the header, the share of the time for which the GPU had nothing to do, and the "
            "line that the host was on for most of that");
    if (screen->summary.basis.measured & MEASURED_GPU_MEMORY)
        add(screen, "unused", "device memory that PyTorch has reserved and no tensor uses");
    add(screen, "first touch",
        "\"first touched by\": an allocator hides its frees, so the pages stay on the line that "
        "first used them until they go back to the system");
    add(screen, "SHARE", "in a drill-down, a row's part of the line's cost; P M T choose the cost");
    add(screen, "%", "seconds per second of the window, as in top: 100 is one core");
    add(screen, "% of profile", "after u: a part of all the CPU time, waiting or GPU time in view");
    add(screen, "blank",
        "too small to matter: under 1%, or 0.5 MB/s of copies; a quiet program's CPU time has "
        "decimals");
    add(screen, "idle", "a library's threads that wait for work; they come after all other rows");
    add(screen, "-", "not measured");
    add(screen, screen->theme.palette == PALETTE_NONE ? "*" : "bold red",
        "hot: a third of the CPU and GPU time in view, or of the bytes allocated");
}

static void add_label_columns(struct screen *screen, struct list *list)
{
    list_add_title(list, "Columns of Labels");
    for (enum label_column_id id = 0; id < LABEL_COLUMN_COUNT; id++)
        add(screen, label_column_get(id)->title, label_column_get(id)->help);
}

static void add_trust(struct screen *screen, struct list *list)
{
    const struct summary *summary = &screen->summary;
    unsigned measured = summary->basis.measured;
    list_add_title(list, "This profile");
    add(screen, "your code", list_keep(list, marks_describe(screen->profile)));
    add(screen, "samples",
        list_keep(list, alloc_format("%" PRIu64 " taken, %" PRIu64
                                     " dropped; Enter on a line shows how many are its own",
                                     summary->samples, summary->dropped_samples)));
    if (!(measured & MEASURED_MEMORY))
        add(screen, "memory", "not measured: it needs a launch by pytop, without --cpu-only");
    if (!(measured & MEASURED_RESIDENT))
        add(screen, "resident",
            "not measured by line: --cpu-only leaves it out, older agents and files lack it, and "
            "some kernels (gVisor) do not show which pages are resident");
    add(screen, "GPU", gpu_meters_method(summary));
    struct gpu gpus[PROFILE_MAX_GPUS];
    for (size_t i = 0, count = gpus_query(screen->profile, screen->query.process, gpus); i < count;
         i++)
        add(screen, "", list_keep(list, gpu_meters_describe(&gpus[i])));
}

static void add_comparison(struct screen *screen, struct list *list)
{
    static const enum request usable[] = {REQUEST_UP,     REQUEST_PAGE_UP, REQUEST_FIRST,
                                          REQUEST_SEARCH, REQUEST_FILTER,  REQUEST_EDIT};
    list_add_title(list, "Comparing two profiles");
    add(screen, "1 2 3 Tab", "functions, lines or labels");
    add(screen, "s > <", "compare the next or previous measure");
    add(screen, "P M T", "compare CPU time, peak memory, waiting");
    add(screen, "Enter", "the lines of the selected function");
    add(screen, "r", "only real changes");
    for (size_t i = 0; i < COUNT_OF(usable); i++)
        add(screen, keys_binding(usable[i])->label, keys_binding(usable[i])->help);
    add(screen, "RSS RES",
        "the peak of the RSS, or of a line's part in it; resident on lines at the end");
    add(screen, "~", "noise: a second run of the same code could differ as much");
}

static void refresh(struct screen *screen, struct page *page)
{
    struct list *list = &page->list;
    list->scrolls = true;
    if (screen->diff) {
        add_comparison(screen, list);
        return;
    }
    if (screen->alerts.count > 0)
        list_add_title(list, "Alerts");
    for (size_t i = 0; i < screen->alerts.count; i++)
        add(screen, "!", screen->alerts.items[i].text);
    add_keys(screen, list);
    add_columns(screen, list);
    add_label_columns(screen, list);
    add_trust(screen, list);
}

static void draw(struct screen *screen, struct page *page, struct area area)
{
    (void)page;
    items_draw(screen, area);
}

static bool request(struct screen *screen, struct page *page, enum request request)
{
    (void)page;
    if (request == REQUEST_HELP)
        screen_pop(screen);
    return request == REQUEST_HELP;
}

const struct view help_view = {
    .title = "Help",
    .hints = "PgDn more\t/ search\t",
    .refresh = refresh,
    .draw = draw,
    .request = request,
};
