#pragma once

#define PYTOP_VERSION "0.1.0"
