/* The sampler thread: drains the ring, sweeps the threads and sends deltas. */
#pragma once

void *loop_run(void *unused);
