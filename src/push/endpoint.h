/* Where a store is, and how it is trusted. */
#pragma once

#include <curl/curl.h>

#include "base/error.h"
#include "push/settings.h"

/* Aims `transfer` at a base URL with `path` after it, unless it ends so already. Returns the host
 * and port for messages, since the rest of a URL may be secret; or NULL. */
char *endpoint_aim(CURL *transfer, struct setting given, const char *path, struct error *error);
