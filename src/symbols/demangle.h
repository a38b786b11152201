/* From a symbol to the name that its function has in the source. */
#pragma once

/* Empty when zeroed. */
struct demangler {
    /* libstdc++ is loaded at the first C++ name. A machine without it has none to show. */
    void *library;
    char *(*demangle)(const char *symbol, char *buffer, void *size, int *status);
    int tried;
};

/* Without a symbol version or the suffix of a compiler's clone, so that all parts of a function
 * have one name. Long template arguments are left out. Release with free(). */
char *demangle_symbol(struct demangler *demangler, const char *symbol);

void demangler_free(struct demangler *demangler);
