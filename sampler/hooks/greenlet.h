/* Notes each greenlet as it is made and freed, by greenlet's own calls to Python's allocator.
 *
 * Context: hooks, on any thread. */
#pragma once

/* An extension is loaded, and its function `init` is about to be run. */
void greenlet_see_extension(void *extension, const char *init);
