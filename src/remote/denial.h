/* Why another process may not be read. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* With the way out. */
void denial_explain(pid_t pid, struct error *error);
