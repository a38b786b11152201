/* A folder where a process can reach the agent and a socket, whatever its user and its mounts.
 * Anyone can connect, so the caller must check who has. A container's root can swap its files, so
 * none is opened by name once it has been made. */
#pragma once

#include "capture/socket.h"

struct drop_box {
    /* As the process sees them. */
    char *path, *agent, *socket;
    int parent, folder;
    struct listener listener;
};

bool drop_box_open(struct drop_box *box, pid_t pid, const char *agent, struct error *error);

/* Removes all of it. */
void drop_box_close(struct drop_box *box);

bool drop_box_serves(const struct drop_box *box, pid_t pid);

/* Makes a file in which only that process's user can leave a note, and returns its descriptor or
 * -1. The path, to be freed, is as the process sees it. */
int drop_box_add_note(const struct drop_box *box, pid_t pid, char **path);
