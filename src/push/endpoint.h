/* Where a store is, and how it is trusted. */
#pragma once

#include <curl/curl.h>

#include "base/error.h"
#include "push/settings.h"

/* Aims `transfer` at a base URL with `path` after it, unless it ends so already. The message does
 * not quote the URL, which may hold a secret. */
bool endpoint_aim(CURL *transfer, struct setting given, const char *path, struct error *error);
