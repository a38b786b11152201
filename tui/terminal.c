#include "tui/terminal.h"

#include "base/clock.h"
#include "tui/keys.h"
#include "tui/restore.h"
#include "tui/tui.h"

#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <term.h>
#include <unistd.h>

enum {
    ESCAPE_DELAY_MS = 25
};

struct terminal {
    SCREEN *screen;
    FILE *keyboard;
    sigset_t outer_mask;
};

static FILE *open_keyboard(struct error *error)
{
    FILE *keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!keyboard)
        error_set(error, "no terminal to read keys from (%s); use --headless", strerror(errno));
    return keyboard;
}

static void close_keyboard(FILE *keyboard)
{
    if (keyboard != stdin)
        fclose(keyboard);
}

bool tui_check_terminal(struct error *error)
{
    static const char way_out[] =
        "set it to your terminal's type, as TERM=xterm, or use --headless";
    const char *name = getenv("TERM");
    int status;
    if (!name || !*name)
        return error_set(error, "TERM is not set; %s", way_out);
    if (setupterm(name, STDOUT_FILENO, &status) != OK)
        return error_set(error, "TERM=%s is an unknown terminal; %s", name, way_out);
    bool addressable = cursor_address != NULL;
    del_curterm(cur_term);
    if (!addressable)
        return error_set(error, "TERM=%s cannot move the cursor; %s", name, way_out);
    FILE *keyboard = open_keyboard(error);
    if (keyboard)
        close_keyboard(keyboard);
    return keyboard != NULL;
}

/* Terminals often send these whatever their terminfo entry says. */
static void define_common_keys(void)
{
    static const struct {
        const char *bytes;
        int key;
    } common[] = {
        {"\033[A", KEY_UP},   {"\033[B", KEY_DOWN}, {"\033[C", KEY_RIGHT}, {"\033[D", KEY_LEFT},
        {"\033[H", KEY_HOME}, {"\033OH", KEY_HOME}, {"\033[1~", KEY_HOME}, {"\033[F", KEY_END},
        {"\033OF", KEY_END},  {"\033[4~", KEY_END}, {"\033[Z", KEY_BTAB},
    };
    for (size_t i = 0; i < COUNT_OF(common); i++)
        if (key_defined(common[i].bytes) == 0)
            define_key(common[i].bytes, common[i].key);
}

static void set_modes(bool mouse)
{
    /* Raw, so that Ctrl-C and Ctrl-Z can be typed into the program. */
    raw();
    noecho();
    nonl();
    keypad(stdscr, true);
    define_common_keys();
    nodelay(stdscr, true);
    leaveok(stdscr, true);
    typeahead(-1);
    curs_set(0);
    if (!getenv("ESCDELAY"))
        set_escdelay(ESCAPE_DELAY_MS);
    if (mouse) {
        mouseinterval(0);
        mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    }
}

struct terminal *terminal_open(bool mouse, struct error *error)
{
    FILE *keyboard = tui_check_terminal(error) ? open_keyboard(error) : NULL;
    if (!keyboard)
        return NULL;
    setlocale(LC_CTYPE, "");
    /* With these set, curses would ignore the terminal's real size and every change of it. */
    unsetenv("LINES");
    unsetenv("COLUMNS");
    restore_arm(STDOUT_FILENO);
    SCREEN *screen = newterm(NULL, stdout, keyboard);
    if (!screen) {
        restore_disarm();
        close_keyboard(keyboard);
        error_set(error, "cannot start the screen on this terminal; use --headless");
        return NULL;
    }
    const char *const undo[] = {exit_attribute_mode, cursor_normal, keypad_local, exit_ca_mode,
                                mouse && key_mouse ? "\033[?1006;1000l" : NULL};
    for (size_t i = 0; i < COUNT_OF(undo); i++)
        if (undo[i])
            restore_add(undo[i]);
    /* Until it has been ended once, ncurses makes a write of each move of the cursor. */
    endwin();
    refresh();
    set_modes(mouse);

    struct terminal *terminal = alloc_zeroed(1, sizeof *terminal);
    *terminal = (struct terminal){.screen = screen, .keyboard = keyboard};
    /* A resize is let in only while waiting, so that none arrives unseen just before a wait. */
    sigset_t resize;
    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    sigprocmask(SIG_BLOCK, &resize, &terminal->outer_mask);
    return terminal;
}

void terminal_close(struct terminal *terminal)
{
    endwin();
    restore_disarm();
    /* The handlers that curses installed would use the screen after it has gone. */
    signal(SIGTSTP, SIG_DFL);
    signal(SIGWINCH, SIG_DFL);
    sigprocmask(SIG_SETMASK, &terminal->outer_mask, NULL);
    delscreen(terminal->screen);
    close_keyboard(terminal->keyboard);
    free(terminal);
}

enum wakeup terminal_wait(const struct terminal *terminal, int other, int64_t timeout_ns)
{
    struct pollfd watched[] = {{.fd = fileno(terminal->keyboard), .events = POLLIN},
                               {.fd = other, .events = POLLIN}};
    struct timespec limit = clock_timespec(timeout_ns);
    sigset_t mask = terminal->outer_mask;
    sigdelset(&mask, SIGWINCH);
    if (ppoll(watched, COUNT_OF(watched), timeout_ns < 0 ? NULL : &limit, &mask) <= 0)
        return WAKEUP_NORMAL;
    if (watched[0].revents & (POLLHUP | POLLERR | POLLNVAL))
        return WAKEUP_HANGUP;
    return watched[0].revents ? WAKEUP_NORMAL : WAKEUP_OTHER_READY;
}

static bool read_mouse(struct input *input)
{
    MEVENT event;
    if (getmouse(&event) != OK)
        return false;
    *input = (struct input){.kind = INPUT_CLICK, .y = event.y, .x = event.x};
    if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
        input->kind = event.bstate & BUTTON4_PRESSED ? INPUT_WHEEL_UP : INPUT_WHEEL_DOWN;
    return input->kind != INPUT_CLICK || (event.bstate & BUTTON1_PRESSED);
}

/* After an Esc, drops the rest of a sequence that curses does not know: its bytes are not keys. */
static bool skip_unknown_sequence(void)
{
    int next = getch();
    if (next != '[') {
        if (next != ERR)
            ungetch(next);
        return false;
    }
    while ((next = getch()) != ERR && next < '@')
        continue;
    return true;
}

bool terminal_read(struct input *input)
{
    wint_t key;
    for (int kind; (kind = get_wch(&key)) != ERR;) {
        bool function = kind == KEY_CODE_YES;
        if (!function && key == ESCAPE_KEY && skip_unknown_sequence())
            continue;
        *input = (struct input){.key = function ? FUNCTION_KEY((int)key) : (int)key};
        if (function && key == KEY_RESIZE)
            input->kind = INPUT_RESIZE;
        if (!function || key != KEY_MOUSE || read_mouse(input))
            return true;
    }
    return false;
}

struct area terminal_begin_frame(void)
{
    attr_set(A_NORMAL, 0, NULL);
    erase();
    return (struct area){.height = LINES, .width = COLS};
}

void terminal_end_frame(void)
{
    refresh();
}

void terminal_repaint(void)
{
    clearok(curscr, true);
}

void terminal_suspend(void)
{
    endwin();
    /* The whole job, as the terminal itself would do: a shell waits for `make demo`, not for us. */
    kill(0, SIGTSTP);
}

static int spawn_on(int keyboard, char *const arguments[], pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, keyboard, STDIN_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawnp(child, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

int terminal_run(struct terminal *terminal, char *const arguments[])
{
    /* Ctrl-C there is for the command: it must not end pytop or be passed on to the program. */
    sigset_t interrupts, mask;
    sigemptyset(&interrupts);
    sigaddset(&interrupts, SIGINT);
    sigaddset(&interrupts, SIGQUIT);
    sigprocmask(SIG_BLOCK, &interrupts, &mask);
    endwin();
    pid_t child;
    int status = -1, failure = spawn_on(fileno(terminal->keyboard), arguments, &child);
    while (!failure && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    while (sigtimedwait(&interrupts, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &mask, NULL);
    refresh();
    errno = failure;
    return status;
}
