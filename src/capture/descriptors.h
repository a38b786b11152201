/* Which descriptors pytop's own processes hold. */
#pragma once

#include <stddef.h>

/* Puts /dev/null, closed on exec, in place of a closed stdin, stdout or stderr. Otherwise a socket
 * would get that number, and messages with it. */
void descriptors_reserve_standard(void);

/* Closes every descriptor but those in `keep`; standard streams become /dev/null. */
void descriptors_keep_only(const int *keep, size_t count);

/* Lets go of what pytop inherited, other than `keep`, so that its other end sees the program close
 * it. */
void descriptors_release_inherited(int keep);

/* The same for a viewer, which keeps stdout, stderr and any terminal. */
void descriptors_release_pipes(void);

/* Lets a collector hold as many agents as the system allows. */
void descriptors_raise_limit(void);
