#include "sampler/hooks/global.h"

struct agent agent;
