/* The handler of the CPU timers' signal. */
#pragma once

#include "sampler/program/core/agent.h"

signal_handler on_timer_signal;
