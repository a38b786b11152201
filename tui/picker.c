#include "tui/picker.h"

#include "base/clock.h"
#include "base/text.h"
#include "outside/process_list.h"
#include "tui/bars.h"
#include "tui/list.h"
#include "tui/terminal.h"

#include <sys/param.h>

/* CPU time comes in hundredths of a second, so a shorter window would only show noise. */
#define MIN_DELAY_NS NS_PER_S

enum {
    MESSAGE_ROWS = 3,
};

struct picker {
    struct theme theme;
    struct process_list running;
    struct list list;
    struct error message;
    picker_handler *choose;
    void *context;
    bool leaving;
};

static void refresh(struct picker *picker)
{
    process_list_refresh(&picker->running);
    list_clear(&picker->list);
    for (size_t i = 0; i < picker->running.processes.count; i++) {
        const struct listed_process *process = &picker->running.processes.items[i];
        ARRAY_PUSH(picker->list.items,
                   (struct item){.key = (uint64_t)process->pid, .text = process->line});
    }
    list_settle(&picker->list);
}

static void draw_how_to_start(const struct picker *picker, struct area area)
{
    static const char *const examples[] = {PROCESS_LIST_EXAMPLES};
    struct pen pen = pen_at(&picker->theme, area, 1);
    pen_text(&pen, STYLE_PLAIN, " " PROCESS_LIST_NONE);
    for (int i = 0; i < (int)COUNT_OF(examples); i++) {
        pen = pen_at(&picker->theme, area, 3 + i);
        pen_format(&pen, STYLE_STRONG, "   %s", examples[i]);
    }
}

static void draw_rows(struct picker *picker, struct area area)
{
    struct list *list = &picker->list;
    struct pen pen = pen_at(&picker->theme, area_take_top(&area, 1), 0);
    pen_clear(&pen, STYLE_HEADING);
    pen_text(&pen, STYLE_HEADING, PROCESS_LIST_HEADING);
    list_place(list, area);
    for (size_t i = list->top; i < list_end(list); i++) {
        struct span line = span_of(list->items.items[i].text);
        size_t figures = strlen(PROCESS_LIST_HEADING) - strlen("COMMAND");
        pen = pen_at(&picker->theme, area, (int)(i - list->top));
        pen.selected = i == list->selected;
        pen_clear(&pen, STYLE_PLAIN);
        pen_span(&pen, STYLE_PLAIN, (struct span){line.data, figures});
        line = (struct span){line.data + figures, line.size - figures};
        pen_fit(&pen, STYLE_PLAIN, (const char *)line.data + text_head(line, list->skipped).size);
    }
}

/* The way out is at the end of a message, so it is wrapped and not cut. */
static void draw_message(const struct picker *picker, struct area area)
{
    struct span rest = span_of(picker->message.message);
    for (int row = 0; row < area.height && rest.size; row++) {
        struct span head = text_head(rest, area.width - 1);
        const uint8_t *space = memrchr(head.data, ' ', head.size);
        if (head.size < rest.size && space)
            head.size = (size_t)(space + 1 - head.data);
        struct pen pen = pen_at(&picker->theme, area, row);
        pen_take(&pen, 1);
        pen_span(&pen, STYLE_WARNING, head);
        rest = (struct span){rest.data + head.size, rest.size - head.size};
    }
}

static void draw(struct picker *picker)
{
    struct area area = terminal_begin_frame();
    bool any = picker->list.items.count > 0;
    struct pen pen = pen_at(&picker->theme, area_take_top(&area, 1), 0);
    pen_text(&pen, STYLE_BADGE, " pytop ");
    pen_text(&pen, STYLE_STRONG, " Choose a Python process");
    pen = pen_at(&picker->theme, area_take_bottom(&area, 1), 0);
    bars_draw_hints(&pen, any ? "Enter watch\tq quit\t" : "q quit\t");
    if (picker->message.message[0])
        draw_message(picker, area_take_bottom(&area, MESSAGE_ROWS));
    if (any)
        draw_rows(picker, area);
    else
        draw_how_to_start(picker, area);
    terminal_end_frame();
}

static void take_request(struct picker *picker, enum request request)
{
    const struct item *item = list_selected(&picker->list);
    if (request == REQUEST_ENTER && item)
        picker->leaving = picker->choose(picker->context, (pid_t)item->key, &picker->message);
    else if (request == REQUEST_QUIT)
        picker->leaving = true;
    else if (request == REQUEST_REDRAW)
        terminal_repaint();
    else if (request == REQUEST_SUSPEND)
        terminal_suspend();
    else
        list_request(&picker->list, request);
}

static void take_input(struct picker *picker, const struct input *input)
{
    size_t index;
    if (input->kind != INPUT_RESIZE)
        picker->message.message[0] = '\0';
    if (input->kind == INPUT_KEY)
        take_request(picker, keys_request(input->key));
    else if (input->kind == INPUT_WHEEL_UP || input->kind == INPUT_WHEEL_DOWN)
        take_request(picker, input->kind == INPUT_WHEEL_UP ? REQUEST_UP : REQUEST_DOWN);
    else if (input->kind == INPUT_CLICK && list_find(&picker->list, input->y, input->x, &index))
        list_select(&picker->list, index);
}

bool picker_run(const struct tui_options *options, picker_handler *choose, void *context,
                struct error *error)
{
    struct terminal *terminal = terminal_open(options->mouse, error);
    if (!terminal)
        return false;
    struct picker picker = {.theme = theme_start(options->colour, options->ascii),
                            .choose = choose,
                            .context = context};
    int64_t delay_ns = MAX((int64_t)(options->delay_s * (double)NS_PER_S), MIN_DELAY_NS);
    for (int64_t due_ns = 0; !picker.leaving;) {
        if (clock_now() >= due_ns) {
            refresh(&picker);
            due_ns = clock_now() + delay_ns;
        }
        draw(&picker);
        picker.leaving = terminal_wait(terminal, -1, MAX(0, due_ns - clock_now())) == WAKEUP_HANGUP;
        for (struct input input; !picker.leaving && terminal_read(&input);)
            take_input(&picker, &input);
    }
    list_free(&picker.list);
    process_list_free(&picker.running);
    terminal_close(terminal);
    return true;
}
