/* Samples each thread of another process. A sample says where time went, and the kernel's clocks
 * say how much there was. */
#pragma once

#include "outside/subject.h"

/* False if the process's memory has gone. */
bool sweep_subject(struct subject *subject);

/* Lets go of every stack id. */
void sweep_forget_stacks(struct subject *subject);
