/* A small run that the tests of queries and reports share: ten seconds of a server and a worker.
 *
 * Line 7 of /app/shop.py is called from lines 2 and 4, and takes 40% of a core in Python and 20% in
 * zlib. Line 9 leaks 2 MB/s. The worker waits in a library, called from line 11. */
#pragma once

#include "tests/unit/actor.h"

#define SHOP "/app/shop.py"
#define SHOP_LIBRARY "/v/site-packages/web.py"

struct profile *shop_profile(void);
