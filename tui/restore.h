/* Puts the terminal back if pytop crashes, exits or dies of a signal while the screen is open. */
#pragma once

/* Notes the terminal's modes as they are now. */
void restore_arm(int fd);
/* Adds a sequence to send. */
void restore_add(const char *sequence);
void restore_disarm(void);
