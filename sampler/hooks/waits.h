/* Has each thread note which of the interpreter's own waits it is in. That stands in for /proc
 * where it does not say: under gVisor, in a sandbox, and after a change of user.
 *
 * Context: the thread that starts Python, before it does. */
#pragma once

void waits_watch(void);
