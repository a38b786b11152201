/* A viewer's dump: what its collectors can read, and what only the viewer can. */
#pragma once

#include <jansson.h>

#include "capture/session.h"

/* The array of processes, as from dump_processes. It blocks until the collectors have answered. */
json_t *session_dump(struct session *session, bool locals);
