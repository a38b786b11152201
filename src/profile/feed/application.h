/* Which installed packages are the application that a process was started to run. */
#pragma once

#include "profile/feed/feed.h"
#include "profile/model/processes.h"

/* Adds them to the member's program, going by its command and by what that leads to: a console
 * script, manage.py, a server's configuration, the environment. `reader` may be zeroed. */
void application_find(struct member *member, struct span command,
                      const struct source_reader *reader);

/* Adds the package that an entry script calls or names as its Django project. */
void application_read_script(struct program *program, struct span text);
