#include "symbols/demangle.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/alloc.h"

#define READABLE_SIZE 160
#define NAME_MAX_SIZE 1000

static void cut_suffixes(char *name)
{
    static const char *const suffixes[] = {"@",           ".cold",      ".part.", ".isra.",
                                           ".constprop.", ".lto_priv.", ".llvm.", ".warm",
                                           ".localalias", ".__uniq."};
    for (size_t i = 0; name[0] && i < COUNT_OF(suffixes); i++) {
        char *found = strstr(name + 1, suffixes[i]);
        if (found)
            *found = '\0';
    }
}

static bool ends_with_operator(const char *start, const char *end)
{
    while (end > start && strchr("<>=-", end[-1]))
        end--;
    return end - start >= 8 && strncmp(end - 8, "operator", 8) == 0;
}

/* "f<std::vector<int> >(int)" becomes "f<>(int)". */
static void drop_template_arguments(char *name)
{
    char *copy = alloc_text(span_of(name));
    int depth = 0;
    for (const char *c = copy; *c; c++) {
        bool bracket = (*c == '<' || *c == '>') && !ends_with_operator(copy, c);
        if (bracket && *c == '>' && depth > 0)
            depth--;
        if (depth == 0)
            *name++ = *c;
        if (bracket && *c == '<')
            depth++;
    }
    *name = '\0';
    free(copy);
}

char *demangle_symbol(struct demangler *demangler, const char *symbol)
{
    char *name = alloc_text(span_of(symbol));
    cut_suffixes(name);
    bool mangled = strncmp(name, "_Z", 2) == 0;
    if (mangled && !demangler->tried++ &&
        (demangler->library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL)))
        demangler->demangle = dlsym(demangler->library, "__cxa_demangle");
    int status;
    char *plain =
        mangled && demangler->demangle ? demangler->demangle(name, NULL, NULL, &status) : NULL;
    if (plain) {
        free(name);
        name = plain;
    }
    if (strlen(name) > READABLE_SIZE)
        drop_template_arguments(name);
    if (strlen(name) > NAME_MAX_SIZE)
        name[NAME_MAX_SIZE] = '\0';
    return name;
}

void demangler_free(struct demangler *demangler)
{
    if (demangler->library)
        dlclose(demangler->library);
}
