#include "tui/keys.h"

#include "base/text.h"

#include <curses.h>

static const struct binding bindings[REQUEST_COUNT] = {
    [REQUEST_UP] = {.section = "Move",
                    .keys = {FUNCTION_KEY(KEY_UP), 'k', CONTROL_KEY('p')},
                    .label = "Up Down j k",
                    .help = "move; so do the mouse and its wheel"},
    [REQUEST_DOWN] = {.keys = {FUNCTION_KEY(KEY_DOWN), 'j', CONTROL_KEY('n')}},
    [REQUEST_LEFT] = {.keys = {FUNCTION_KEY(KEY_LEFT)},
                      .label = "Left Right",
                      .help = "scroll sideways; in Flame, the next frame"},
    [REQUEST_RIGHT] = {.keys = {FUNCTION_KEY(KEY_RIGHT)}},
    [REQUEST_PAGE_UP] = {.keys = {FUNCTION_KEY(KEY_PPAGE), CONTROL_KEY('b')},
                         .label = "PgUp PgDn",
                         .help = "move by a page"},
    [REQUEST_PAGE_DOWN] = {.keys = {FUNCTION_KEY(KEY_NPAGE), CONTROL_KEY('f')}},
    [REQUEST_FIRST] = {.keys = {FUNCTION_KEY(KEY_HOME), 'g'},
                       .label = "g G Home End",
                       .help = "first row, last row"},
    [REQUEST_LAST] = {.keys = {FUNCTION_KEY(KEY_END), 'G'}},
    [REQUEST_ENTER] = {.keys = {'\r', '\n', FUNCTION_KEY(KEY_ENTER)},
                       .label = "Enter",
                       .help = "drill down; zoom; narrow to a process, thread or label"},
    [REQUEST_BACK] = {.keys = {ESCAPE_KEY, DELETE_KEY, '\b', FUNCTION_KEY(KEY_BACKSPACE)},
                      .label = "Esc",
                      .help = "come back; then undo a search, filter or narrowing"},
    [REQUEST_VIEW] = {.keys = {'1', '2', '3', '4', '5', '6', '7', '8', '9'},
                      .label = "Tab",
                      .help = "switch view; Source opens at the selected line"},
    [REQUEST_NEXT_VIEW] = {.keys = {'\t'}},
    [REQUEST_PREVIOUS_VIEW] = {.keys = {FUNCTION_KEY(KEY_BTAB)}},

    [REQUEST_SEARCH] = {.section = "Choose what is shown",
                        .keys = {'/', FUNCTION_KEY(KEY_F(3))},
                        .label = "/ n N",
                        .help = "search; next and previous match"},
    [REQUEST_NEXT_MATCH] = {.keys = {'n'}},
    [REQUEST_PREVIOUS_MATCH] = {.keys = {'N'}},
    [REQUEST_FILTER] = {.keys = {'\\', FUNCTION_KEY(KEY_F(4))},
                        .label = "\\",
                        .help = "filter: only rows that contain a text"},
    [REQUEST_SORT_NEXT] = {.keys = {'s', '>', FUNCTION_KEY(KEY_F(6))},
                           .label = "s > <",
                           .help = "sort by the next or previous column"},
    [REQUEST_SORT_PREVIOUS] = {.keys = {'<'}},
    [REQUEST_SORT_CPU] = {.keys = {'P'},
                          .label = "P M T",
                          .help = "sort, or size Flame, by CPU, memory (RES or NET), wall time"},
    [REQUEST_SORT_MEMORY] = {.keys = {'M'}},
    [REQUEST_SORT_WALL] = {.keys = {'T'}},
    [REQUEST_INVERT] = {.keys = {'I'}, .label = "I", .help = "invert the order"},
    [REQUEST_REDUCED] = {.keys = {'r'},
                         .label = "r",
                         .help = "reduced profile: only lines with activity"},
    [REQUEST_SCOPE] = {.keys = {'a'}, .label = "a", .help = "your code, or all code"},
    [REQUEST_UNIT] = {.keys = {'u'},
                      .label = "u",
                      .help = "times as % of a core, as % of the profile, or in seconds"},
    [REQUEST_CALLEES] = {.keys = {'c'},
                         .label = "c",
                         .help = "in Lines and Source, times with all that a line calls"},
    [REQUEST_FOLD] = {.keys = {'z'}, .label = "z", .help = "in Flame, fold the libraries' frames"},
    [REQUEST_YOURS] = {.keys = {'y'},
                       .label = "y",
                       .help = "mark the selected row's package as your code, or as not"},
    [REQUEST_PEAK] = {.keys = {'p'},
                      .label = "p",
                      .help = "the peak: what each line held when memory was highest"},

    [REQUEST_WINDOW] = {.section = "Time",
                        .keys = {'w'},
                        .label = "w",
                        .help = "window: recent, since the mark, whole run"},
    [REQUEST_MARK] = {.keys = {'m'}, .label = "m", .help = "mark now, and count from here"},
    [REQUEST_EARLIER] = {.keys = {'['}, .label = "[ ]", .help = "step back and forward in time"},
    [REQUEST_LATER] = {.keys = {']'}},
    [REQUEST_PAUSE] = {.keys = {' '},
                       .label = "Space",
                       .help = "pause the screen, or go live; collection goes on"},

    [REQUEST_DUMP] = {.section = "In an incident",
                      .keys = {'D'},
                      .label = "D",
                      .help = "dump: where every thread and task is now, and any deadlock"},
    [REQUEST_VALUES] = {.keys = {'v'},
                        .label = "v",
                        .help = "in a dump, show or hide local values"},
    [REQUEST_EVENTS] = {.keys = {'E'},
                        .label = "E",
                        .help = "events: jumps, leaks, hangs, processes; Enter goes there"},
    [REQUEST_GO_TO] = {.keys = {'t'}, .label = "t", .help = "go to a time, such as 03:12"},
    [REQUEST_COMPARE] = {.keys = {'C'},
                         .label = "C",
                         .help = "compare the window with the time before it"},

    [REQUEST_NEXT_HOT] = {.section = "Source and Output",
                          .keys = {'h'},
                          .label = "h H",
                          .help = "next and previous hot line, hottest first"},
    [REQUEST_PREVIOUS_HOT] = {.keys = {'H'}},
    [REQUEST_NEXT_FILE] = {.keys = {'f'},
                           .label = "f F",
                           .help = "next and previous file, in order of cost"},
    [REQUEST_PREVIOUS_FILE] = {.keys = {'F'}},
    [REQUEST_TYPE] = {.keys = {'i'}, .label = "i", .help = "type into the program, until Esc"},

    [REQUEST_EDIT] = {.section = "Other",
                      .keys = {'e'},
                      .label = "e",
                      .help = "open $EDITOR at the selected line"},
    [REQUEST_SAVE] = {.keys = {'o'}, .label = "o", .help = "save the window that is shown"},
    [REQUEST_INJECT] = {.keys = {'A'},
                        .label = "A",
                        .help = "with -p, load the agent, for memory; asks first"},
    [REQUEST_HELP] = {.keys = {'?', FUNCTION_KEY(KEY_F(1))}, .label = "? F1", .help = "this help"},
    [REQUEST_QUIT] = {.keys = {'q', FUNCTION_KEY(KEY_F(10)), CONTROL_KEY('c')},
                      .label = "q F10 Ctrl-C",
                      .help = "quit; asks whether to stop the program or detach"},
    [REQUEST_REDRAW] = {.keys = {CONTROL_KEY('l')}, .label = "Ctrl-L", .help = "redraw"},
    [REQUEST_SUSPEND] = {.keys = {CONTROL_KEY('z')},
                         .label = "Ctrl-Z",
                         .help = "suspend pytop; the program runs on"},
};

static const struct {
    int key;
    const char *bytes;
} sequences[] = {
    {KEY_UP, "\033[A"},   {KEY_DOWN, "\033[B"}, {KEY_RIGHT, "\033[C"},
    {KEY_LEFT, "\033[D"}, {KEY_HOME, "\033[H"}, {KEY_END, "\033[F"},
    {KEY_DC, "\033[3~"},  {KEY_ENTER, "\r"},    {KEY_BACKSPACE, "\177"},
};

const struct binding *keys_binding(enum request request)
{
    return &bindings[request];
}

enum request keys_request(int key)
{
    for (enum request request = REQUEST_NONE; key != 0 && request < REQUEST_COUNT; request++)
        for (size_t i = 0; i < COUNT_OF(bindings[request].keys); i++)
            if (bindings[request].keys[i] == key)
                return request;
    return REQUEST_NONE;
}

bool keys_is_enter(int key)
{
    return keys_request(key) == REQUEST_ENTER;
}

bool keys_is_backspace(int key)
{
    return key != ESCAPE_KEY && keys_request(key) == REQUEST_BACK;
}

struct span keys_bytes(int key, char storage[static 4])
{
    if (key >= 0)
        return (struct span){(const uint8_t *)storage, text_encode((uint32_t)key, storage)};
    for (size_t i = 0; i < COUNT_OF(sequences); i++)
        if (FUNCTION_KEY(sequences[i].key) == key)
            return span_of(sequences[i].bytes);
    return span_of("");
}
