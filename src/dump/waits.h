/* What a thread waits for, in words. */
#pragma once

#include "dump/inspection.h"

/* Completes "waits for ..."; empty for a thread that runs. To be freed. */
char *waits_describe(struct inspection *inspection, struct os_peers *peers,
                     const struct dump_thread *thread);

/* Its link; null if it has none. */
json_t *waits_link_json(struct inspection *inspection, const struct dump_thread *thread);

/* Its innermost line outside the standard library and installed packages, or else its innermost. */
struct code_line waits_own_line(const struct dump_thread *thread);
