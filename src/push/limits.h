/* What Pyroscope takes by default. It also receives OTLP, so both protocols keep to these. */
#pragma once

#include "base/clock.h"

#define LIMIT_SAMPLES 16000
/* Of a request, unpacked. A profile may have 4 MB, but the rate limiter never lets through more
 * than its burst of 2 MB. */
#define LIMIT_REQUEST_BYTES 2000000
#define LIMIT_KEY_BYTES 1000
#define LIMIT_TEXT_BYTES 2048
/* Of 30, less those that pytop and the store add. */
#define LIMIT_OWN_LABELS 20
/* An hour, less a margin for clocks that differ. */
#define LIMIT_AGE_NS (NS_PER_S * 55 * 60)
