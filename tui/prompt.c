#include "tui/prompt.h"

#include "base/text.h"
#include "tui/bars.h"
#include "tui/items.h"
#include "tui/save.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

void prompt_open(struct screen *screen, enum prompt_kind kind)
{
    struct prompt *prompt = &screen->prompt;
    *prompt = (struct prompt){.kind = kind};
    if (kind == PROMPT_FILTER)
        prompt->typed = screen->filter;
    if (kind == PROMPT_TIME)
        prompt->suggestion = (struct label){"03:12, or 03:12 to 03:15, or 2026-12-31 03:12"};
    if (kind == PROMPT_SAVE) {
        struct tm local;
        localtime_r(&(time_t){time(NULL)}, &local);
        strftime(prompt->suggestion.text, sizeof prompt->suggestion.text,
                 "pytop-%Y%m%d-%H%M%S.json", &local);
    }
}

void prompt_program_ended(struct screen *screen)
{
    if (screen->prompt.kind == PROMPT_QUIT)
        screen_leave(screen, TUI_CLOSED);
    if (screen->prompt.kind == PROMPT_PROGRAM)
        screen->prompt.kind = PROMPT_NONE;
}

static void edit(struct label *typed, int key)
{
    char *text = typed->text;
    size_t size = strlen(text);
    if (keys_is_backspace(key)) {
        while (size > 0 && (text[--size] & 0xc0) == 0x80)
            continue;
    } else if (key == CONTROL_KEY('u')) {
        size = 0;
    } else if (key > 0 && text_printable((uint32_t)key) == (uint32_t)key &&
               size + TEXT_UTF8_MAX < sizeof typed->text) {
        size += text_encode((uint32_t)key, text + size);
    }
    text[size] = '\0';
}

static bool cancels(int key)
{
    return key == ESCAPE_KEY || key == CONTROL_KEY('c');
}

/* Both take effect as they are typed. */
static void key_for_match(struct screen *screen, int key)
{
    struct prompt *prompt = &screen->prompt;
    bool searching = prompt->kind == PROMPT_SEARCH;
    edit(&prompt->typed, cancels(key) ? CONTROL_KEY('u') : key);
    *(searching ? &screen->search : &screen->filter) = prompt->typed;
    if (cancels(key) || keys_is_enter(key))
        prompt->kind = PROMPT_NONE;
    screen_refresh(screen);
    if (searching && prompt->typed.text[0] && !items_search(screen, 0) && keys_is_enter(key))
        screen_say(screen, STYLE_WARNING, "No match for %s", prompt->typed.text);
}

static char *path_to_save(const struct prompt *prompt)
{
    const char *name = prompt->typed.text[0] ? prompt->typed.text : prompt->suggestion.text;
    const char *home = strncmp(name, "~/", 2) == 0 ? getenv("HOME") : NULL;
    return alloc_format("%s%s", home ? home : "", home ? name + 1 : name);
}

static void save(struct screen *screen)
{
    char *path = path_to_save(&screen->prompt);
    struct stat status;
    bool ask =
        screen->prompt.kind == PROMPT_SAVE && stat(path, &status) == 0 && S_ISREG(status.st_mode);
    screen->prompt.kind = ask ? PROMPT_REPLACE : PROMPT_NONE;
    if (!ask)
        save_screen(screen, path);
    free(path);
}

static void key_for_time(struct screen *screen, int key)
{
    struct prompt *prompt = &screen->prompt;
    if (!cancels(key) && !keys_is_enter(key)) {
        edit(&prompt->typed, key);
        return;
    }
    prompt->kind = PROMPT_NONE;
    int64_t from_ns, to_ns;
    if (cancels(key) || !prompt->typed.text[0])
        return;
    if (period_find(&screen->run, prompt->typed.text, &from_ns, &to_ns, &screen->message))
        screen_go_to(screen, from_ns, to_ns);
    else
        screen->message_style = STYLE_WARNING;
}

static void key_for_quit(struct screen *screen, int key)
{
    if (key == 's' || key == CONTROL_KEY('c')) {
        session_stop_program(screen->session);
        screen_leave(screen, TUI_STOPPED);
    } else if (key == 'd') {
        screen_leave(screen, TUI_DETACHED);
    } else if (key == ESCAPE_KEY) {
        screen->prompt.kind = PROMPT_NONE;
    }
}

static void key_for_inject(struct screen *screen, int key)
{
    if (key == 'y')
        screen_leave(screen, TUI_INJECT);
    screen->prompt.kind = PROMPT_NONE;
}

void prompt_key(struct screen *screen, int key)
{
    struct prompt *prompt = &screen->prompt;
    char storage[TEXT_UTF8_MAX];
    if (prompt->kind == PROMPT_SEARCH || prompt->kind == PROMPT_FILTER)
        key_for_match(screen, key);
    else if (prompt->kind == PROMPT_TIME)
        key_for_time(screen, key);
    else if (prompt->kind == PROMPT_QUIT)
        key_for_quit(screen, key);
    else if (prompt->kind == PROMPT_INJECT)
        key_for_inject(screen, key);
    else if (prompt->kind == PROMPT_PROGRAM && key != ESCAPE_KEY)
        session_type(screen->session, keys_bytes(key, storage));
    else if (prompt->kind == PROMPT_SAVE ? keys_is_enter(key) : key == 'y')
        save(screen);
    else if (prompt->kind == PROMPT_SAVE && !cancels(key))
        edit(&prompt->typed, key);
    else
        prompt->kind = PROMPT_NONE;
}

static void draw_line(const struct prompt *prompt, struct pen *pen, const char *title,
                      const char *hints)
{
    pen_format(pen, STYLE_BADGE, " %s ", title);
    pen_take(pen, 1);
    struct pen end = pen_take_end(pen, pen_room(pen) > 60 ? (int)strlen(hints) + 3 : 0);
    bars_draw_hints(&end, hints);
    pen->right--;
    pen_fit_tail(pen, STYLE_PLAIN, prompt->typed.text);
    pen->right++;
    pen_text(pen, STYLE_BADGE, " ");
    if (!prompt->typed.text[0])
        pen_fit(pen, STYLE_FAINT, prompt->suggestion.text);
}

struct dialog_row {
    /* Empty for a line of text. */
    const char *key, *text;
};

static const struct dialog_row quit_rows[] = {
    {"", "The program is still running."},
    {"", ""},
    {"s", "Stop it, as Ctrl-C would"},
    {"d", "Detach: it runs on, and you can come back"},
    {"Esc", "Stay"},
};

static const struct dialog_row inject_rows[] = {
    {"", "Load pytop's agent into this program?"},
    {"", ""},
    {"", "It adds memory, copies and native stacks. pytop"},
    {"", "writes to each process and has it load a library,"},
    {"", "which costs a few percent while you watch, and"},
    {"", "stays there, idle, until the process ends."},
    {"", "The figures start again from zero."},
    {"", ""},
    {"y", "Load it"},
    {"Esc", "Go on reading from outside"},
};

static void draw_dialog(const struct screen *screen, const struct dialog_row *rows, size_t count)
{
    struct area box = {.height = (int)count + 2, .width = 54};
    box.y = (screen->area.height - box.height) / 2;
    box.x = (screen->area.width - box.width) / 2;
    for (int row = 0; row < box.height && box.y > 0 && box.x >= 0; row++) {
        struct pen pen = pen_at(&screen->theme, box, row);
        bool top = row == 0, bottom = row == box.height - 1;
        pen_clear(&pen, STYLE_PLAIN);
        pen_text(&pen, STYLE_KEY, top ? "┌" : bottom ? "└" : "│");
        struct pen inside = pen_take(&pen, box.width - 2);
        pen_text(&pen, STYLE_KEY, top ? "┐" : bottom ? "┘" : "│");
        if (top || bottom) {
            pen_repeat(&inside, STYLE_KEY, "─", box.width);
            continue;
        }
        pen_format(&inside, STYLE_KEY, "  %-*s", *rows[row - 1].key ? 5 : 0, rows[row - 1].key);
        pen_text(&inside, row == 1 ? STYLE_STRONG : STYLE_PLAIN, rows[row - 1].text);
    }
}

void prompt_draw(const struct screen *screen, struct area footer)
{
    const struct prompt *prompt = &screen->prompt;
    struct pen pen = pen_at(&screen->theme, footer, 0);
    if (prompt->kind == PROMPT_SEARCH) {
        draw_line(prompt, &pen, "Search", "Enter keep\tEsc clear\t");
    } else if (prompt->kind == PROMPT_FILTER) {
        draw_line(prompt, &pen, "Filter", "Enter keep\tEsc clear\t");
    } else if (prompt->kind == PROMPT_TIME) {
        draw_line(prompt, &pen, "Go to", "Enter go\tEsc cancel\t");
    } else if (prompt->kind == PROMPT_SAVE) {
        char *title = alloc_format("Save %s as", save_subject(screen).text);
        draw_line(prompt, &pen, title, "Enter save\tEsc cancel\t");
        free(title);
    } else if (prompt->kind == PROMPT_REPLACE) {
        pen_text(&pen, STYLE_BADGE_WARNING, " That file exists ");
        bars_draw_hints(&pen, "y replace it\tn keep it\t");
    } else if (prompt->kind == PROMPT_PROGRAM) {
        pen_text(&pen, STYLE_BADGE_WARNING, " Typing into the program ");
        bars_draw_hints(&pen, "Esc done\tCtrl-C interrupt\tCtrl-D end of input\t");
    } else if (prompt->kind == PROMPT_INJECT) {
        bars_draw_hints(&pen, "y load the agent into the program\tEsc cancel\t");
        draw_dialog(screen, inject_rows, COUNT_OF(inject_rows));
    } else {
        bars_draw_hints(&pen, "s stop\td detach\tEsc stay\t");
        draw_dialog(screen, quit_rows, COUNT_OF(quit_rows));
    }
}
