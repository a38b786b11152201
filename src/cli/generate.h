/* --generate: the man page and the shell completions, from the table of options. */
#pragma once

#include <stdio.h>

#include "base/error.h"

bool generate_print(FILE *out, const char *kind, struct error *error);
