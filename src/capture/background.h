/* Starting the processes that outlive the pytop that the user ran. */
#pragma once

#include "capture/channel.h"
#include "capture/program.h"
#include "capture/socket.h"
#include "profile/model/profile.h"

struct pusher;
struct recorder;

/* What a collector starts from. It works on its own copy of each. */
struct collected {
    struct profile *profile;
    /* NULL for none. */
    struct recorder *recorder;
    struct pusher *pusher;
};

/* Leaves a collector on `listener`, which it takes. */
bool background_collect(struct collected collected, struct listener *listener, struct error *error);

/* Starts the program under a keeper, and a collector on `listener`, which it takes. `keeper`
 * receives the launcher's own line to the keeper. Returns 0 or an exit code. */
int background_launch(const struct program *program, struct collected collected,
                      struct listener *listener, struct channel *keeper, struct error *error);
