/* The man page, written from the tables that --help reads. */
#pragma once

#include <stdio.h>

void manual_print(FILE *out);
