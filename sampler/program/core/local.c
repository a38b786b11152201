#include "sampler/program/core/local.h"

__thread struct local local;
