/* Keeps the profile informed of the memory limit of each agent's cgroup. */
#pragma once

#include "capture/peers.h"

/* Call when the peer has been read. */
void memory_limit_follow(struct collector *collector, struct peer *peer);
