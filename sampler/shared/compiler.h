/* Hints that keep a fast path short. */
#pragma once

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define SLOW_PATH __attribute__((noinline))

/* For a function, and for its return statement, whose callee must see the function's own caller. */
#if __has_attribute(musttail)
#define MAKES_TAIL_CALL
#define TAIL_CALL __attribute__((musttail))
#else
#define MAKES_TAIL_CALL __attribute__((optimize("O2", "optimize-sibling-calls")))
#define TAIL_CALL
#endif
