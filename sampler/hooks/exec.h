/* Context: hooks, on a program thread. */
#pragma once

/* Sends the figures so far, since the process is about to be replaced. */
void exec_flush(void);

/* Context: a thread that is ending. */
void exec_leave_thread(void);
