/* Calls by which a program changes its rights. */
#pragma once

/* Python has no function for most of them, so programs use ctypes.CDLL("libc.so.6"), which looks
 * past a preloaded library. This has that find the hooks too.
 *
 * Context: the thread that starts Python, before it does. */
void sandbox_catch_lookups(void);
