/* What the launcher and the agent agree on besides the stream. */
#pragma once

/* The collector's socket. Without it the agent stays inert. */
#define ENV_SOCKET "PYTOP_SOCKET"
/* Samples per second of CPU time, from 1 to RATE_MAX_HZ. */
#define ENV_RATE "PYTOP_RATE"
/* "1": no memory, copy or GPU hooks. */
#define ENV_CPU_ONLY "PYTOP_CPU_ONLY"
/* "1": leave the GPU alone. */
#define ENV_NO_GPU "PYTOP_NO_GPU"
/* "1": wait for CUDA to start although no driver is to be seen in /dev or /proc. */
#define ENV_EXPECT_GPU "PYTOP_EXPECT_GPU"
/* "1": never send the program a signal; sample from the sampler thread alone. */
#define ENV_NO_SIGNALS "PYTOP_NO_SIGNALS"
/* "1", set by the launcher: it owns the collector, so an agent never starts another. */
#define ENV_LAUNCHED "PYTOP_LAUNCHED"
/* "1", set for a late run: profiling ends with the connection. */
#define ENV_ONCE "PYTOP_ONCE"
/* Set by an exec hook: from this variable on, the environment was added to bring the agent in, and
 * the agent takes it out again. */
#define ENV_HIDDEN "PYTOP_HIDDEN"

/* For the collector that a bare preload starts: --record-dir and --keep. */
#define ENV_RECORD_DIR "PYTOP_RECORD_DIR"
#define ENV_KEEP "PYTOP_KEEP"
/* For the same collector: --push-pyroscope, --push-otlp, --push-interval and --push-label. */
#define ENV_PUSH_PREFIX "PYTOP_PUSH_"
#define ENV_PUSH_PYROSCOPE ENV_PUSH_PREFIX "PYROSCOPE"
#define ENV_PUSH_OTLP ENV_PUSH_PREFIX "OTLP"
#define ENV_PUSH_INTERVAL ENV_PUSH_PREFIX "INTERVAL"
#define ENV_PUSH_LABELS ENV_PUSH_PREFIX "LABELS"

/* For any pytop that pushes: --service; the Authorization header's value, and a file that holds it;
 * and further headers for Pyroscope. */
#define ENV_SERVICE "PYTOP_SERVICE"
#define ENV_PUSH_AUTH ENV_PUSH_PREFIX "AUTH"
#define ENV_PUSH_AUTH_FILE ENV_PUSH_PREFIX "AUTH_FILE"
#define ENV_PUSH_PYROSCOPE_HEADERS ENV_PUSH_PREFIX "PYROSCOPE_HEADERS"

/* `pytop --serve SOCKET` exits once a background collector listens there. The first agent of a
 * bare preload runs it, from the agent's own directory or from ../../bin. */
#define SERVE_OPTION "--serve"

#define RATE_DEFAULT_HZ 100
#define RATE_MAX_HZ 1000

/* By this thread, `pytop -p` knows that a process has a working agent. */
#define SAMPLER_THREAD_NAME "pytop-sampler"
