/* What is at the other end of another process's descriptors. */
#pragma once

#include "os/calls.h"

/* These two are to be freed. */
char *peers_of_descriptor(struct os_peers *peers, int fd);
char *peers_name_child(pid_t pid);
