/* Follows what `ps` shows for the processes of a collector, which setproctitle changes. */
#pragma once

#include "capture/peers.h"

/* Call when an agent has spoken. It reads the title if that is due. */
void titles_follow(struct collector *collector, struct peer *peer);
