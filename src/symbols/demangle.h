/* From a C, C++ or Rust symbol to the name that its function has in the source. */
#pragma once

/* Without a symbol version, Rust's hash or the suffix of a compiler's clone, so that all parts of a
 * function have one name. Long template arguments are left out. Whatever the symbol, the time taken
 * and the name's size are bounded. Release with free().
 *
 * It borrows SIGVTALRM and its timer while it runs, so it is for a process with one thread. */
char *demangle_symbol(const char *symbol);
