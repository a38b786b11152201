/* What bounds a profile's memory. docs/stream.md says what happens at each limit. */
#pragma once

/* A stream beyond these is refused. */
#define FEED_MAX_ID (1u << 22)
#define FEED_MAX_NAME_SIZE (64u << 10)
#define FEED_MAX_COMMAND_SIZE (4u << 20)
#define FEED_MAX_TIME_NS (INT64_C(1) << 59)
#define FEED_MAX_LIVE_PROCESSES 16384u

/* Beyond these, detail is given up and sums are kept. */
#define PROFILE_MAX_NAME_BYTES (32u << 20)
#define FEED_MAX_WAITING_BYTES (16u << 20)
#define PROFILE_MAX_FRAMES 500000u
#define PROFILE_MAX_STACKS 1200000u
#define PROFILE_MAX_SHORTENED_STACKS 200000u
#define PROFILE_MAX_LABEL_KINDS 12u
#define PROFILE_MAX_LABEL_DEPTH 128u
/* Labels, and the bytes of their names, of each kind. */
#define PROFILE_MAX_LABELS 20000u
#define PROFILE_MAX_LABEL_BYTES (2u << 20)
#define PROFILE_MAX_PROCESS_COMMAND_SIZE (16u << 10)
#define PROFILE_MAX_ENDED_PROCESSES 2000u
#define PROFILE_MAX_THREADS 32768u
#define PROFILE_MAX_ENDED_THREADS 64u
#define PROFILE_MAX_NOTICES 64u
#define PROFILE_MAX_LOOP_BLOCKS 1024u
#define PROFILE_MAX_LEAKS 256u
#define PROFILE_MAX_EVENTS 4096u
#define PROFILE_MAX_OUTPUT (1u << 20)
#define PROFILE_MAX_SOURCE_SIZE (4u << 20)
#define PROFILE_MAX_SOURCE_BYTES (24u << 20)
#define PROFILE_MAX_LIBRARY_SOURCE_BYTES (12u << 20)
#define HISTORY_MAX_SLICES 256u
/* Of the oldest slice, and of all the others. */
#define HISTORY_MAX_ARCHIVE_BYTES (20u << 20)
#define HISTORY_MAX_BYTES (8u << 20)
