/* Hints that keep a fast path short. */
#pragma once

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define SLOW_PATH __attribute__((noinline))
