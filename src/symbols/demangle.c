#include "symbols/demangle.h"

#include <ctype.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

#include "base/alloc.h"
#include "base/number.h"

/* Or libiberty's header would declare basename again, in conflict with glibc's. */
#define HAVE_DECL_BASENAME 1
/* Fedora keeps it at the top; Debian and Arch in a folder. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#define READABLE_SIZE 160
#define NAME_MAX_SIZE 1000

/* A symbol can refer back to its own parts, so a hundred bytes can stand for gigabytes of text, or
 * for years of work that prints nothing. Real ones take microseconds. */
#define TEXT_MAX_SIZE (64 << 10)
#define CPU_MAX_US 50000

typedef int demangler(const char *symbol, int options, demangle_callbackref take, void *text);

struct text {
    size_t size;
    char bytes[TEXT_MAX_SIZE + 1];
};

enum stop {
    STOP_TEXT_FULL = 1,
    STOP_OUT_OF_TIME,
};

/* libiberty cannot be told to stop, but its callback interface is made for signal handlers and
 * keeps its state on the stack, so it can be left by a jump. */
static sigjmp_buf way_out;

static void take_piece(const char *piece, size_t size, void *context)
{
    struct text *text = context;
    size = (size_t)number_min((int64_t)size, (int64_t)(TEXT_MAX_SIZE - text->size));
    memcpy(text->bytes + text->size, piece, size);
    text->size += size;
    if (text->size == TEXT_MAX_SIZE)
        siglongjmp(way_out, STOP_TEXT_FULL);
}

static void run_out_of_time(int number)
{
    (void)number;
    siglongjmp(way_out, STOP_OUT_OF_TIME);
}

/* The start of a name that is too long is still worth showing. */
static bool run_until_stopped(demangler *demangle, const char *symbol, struct text *text)
{
    switch (sigsetjmp(way_out, true)) {
    case STOP_TEXT_FULL:
        return true;
    case STOP_OUT_OF_TIME:
        return false;
    default:
        break;
    }
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGVTALRM);
    sigprocmask(SIG_UNBLOCK, &alarm, NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = CPU_MAX_US}, NULL);
    bool valid = demangle(symbol, DMGL_PARAMS | DMGL_TYPES, take_piece, text);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    return valid;
}

/* Replaces `*name` if it is of the demangler's kind. */
static bool try_demangler(demangler *demangle, char **name)
{
    struct text *text = alloc_resize(NULL, 1, sizeof *text);
    text->size = 0;
    sigset_t alarm, mask;
    struct sigaction action;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGVTALRM);
    sigprocmask(SIG_BLOCK, &alarm, &mask);
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = run_out_of_time}, &action);
    bool valid = run_until_stopped(demangle, *name, text);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){0}, NULL);
    /* Ignoring a signal discards one that came at the last moment. */
    (void)signal(SIGVTALRM, SIG_IGN);
    sigaction(SIGVTALRM, &action, NULL);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    if (valid) {
        free(*name);
        *name = alloc_text((struct span){(const uint8_t *)text->bytes, text->size});
    }
    free(text);
    return valid;
}

/* Rust's legacy symbols spell "::" as "..", so "..cold" is a module and not a suffix. */
static void cut_suffixes(char *name)
{
    static const char *const suffixes[] = {"@",           ".cold",      ".part.", ".isra.",
                                           ".constprop.", ".lto_priv.", ".llvm.", ".warm",
                                           ".localalias", ".__uniq."};
    for (size_t i = 0; name[0] && i < COUNT_OF(suffixes); i++) {
        char *found = strstr(name + 1, suffixes[i]);
        while (found && found[-1] == '.')
            found = strstr(found + 1, suffixes[i]);
        if (found)
            *found = '\0';
    }
}

/* C++'s "operator<<" and the like, and the "->" of either language. */
static bool is_in_operator(const char *start, const char *at)
{
    if (*at == '>' && at > start && at[-1] == '-')
        return true;
    for (int back = 0; back < 2 && at > start && strchr("<>=", at[-1]); back++)
        at--;
    return at - start >= 8 && strncmp(at - 8, "operator", 8) == 0;
}

/* In Rust, "<Series as Add>::add" and "ops::<impl Series>::sum" say whose function it is. */
static bool opens_rust_owner(const char *start, const char *at)
{
    bool follows_name = at > start && (isalnum((unsigned char)at[-1]) || strchr("_:", at[-1]));
    return !follows_name || strncmp(at, "<impl ", 6) == 0;
}

/* "f<std::vector<int> >(int)" becomes "f<>(int)". */
static void drop_template_arguments(char *name, bool rust)
{
    char *copy = alloc_text(span_of(name));
    int depth = 0;
    for (const char *c = copy; *c; c++) {
        bool bracket = (*c == '<' || *c == '>') && !is_in_operator(copy, c);
        if (bracket && *c == '>' && depth > 0)
            depth--;
        if (depth == 0)
            *name++ = *c;
        if (bracket && *c == '<' && (depth || !rust || !opens_rust_owner(copy, c)))
            depth++;
    }
    *name = '\0';
    free(copy);
}

char *demangle_symbol(const char *symbol)
{
    char *name = alloc_text((struct span){(const uint8_t *)symbol, strnlen(symbol, TEXT_MAX_SIZE)});
    cut_suffixes(name);
    /* Rust first, since its legacy symbols are valid C++ as well. */
    bool rust = (strncmp(name, "_R", 2) == 0 || strncmp(name, "_ZN", 3) == 0) &&
                try_demangler(rust_demangle_callback, &name);
    if (!rust && strncmp(name, "_Z", 2) == 0)
        try_demangler(cplus_demangle_v3_callback, &name);
    if (strlen(name) > READABLE_SIZE)
        drop_template_arguments(name, rust);
    char *kept = alloc_format("%.*s", NAME_MAX_SIZE, name);
    free(name);
    return kept;
}
