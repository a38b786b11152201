/* Closing any descriptor of a file drops the process's POSIX locks on it, so a file that the
 * program has locked cannot be looked into.
 *
 * Context: exec hooks. */
#pragma once

#include <stdbool.h>

/* As for openat. Asking takes a descriptor too, which stays open for good if the answer is yes. */
bool locks_are_held_on(int directory, const char *path);
