/* A made-up training loop in /t.py, whose figures are known exactly. */
#pragma once

#include "tests/unit/actor.h"

enum trainer_line {
    /* Holds 100 MB from the start. */
    LINE_MODEL = 1,
    /* Each second: 400 ms asleep, with the device idle. */
    LINE_LOAD,
    /* 300 MB from each of two calls, which are freed within the step; 100 ms idle, 500 ms busy. */
    LINE_FORWARD,
    /* 500 ms in the driver, of which 490 ms are waiting. */
    LINE_SYNC,
    /* Keeps what trainer_step says. */
    LINE_KEEP,
    LINE_COUNT
};

struct trainer {
    struct actor actor;
    uint64_t stacks[LINE_COUNT], other_forward;
};

struct trainer trainer_start(struct profile *profile, struct casting casting);

/* One second. */
void trainer_step(struct trainer *trainer, int64_t kept_bytes);

/* The forward pass takes 700 MB, fails to get 2 GB more, and frees what it had. */
void trainer_run_out(struct trainer *trainer);
