/* The lists of the short report. Each has a few rows, and is left out when it has no news. */
#pragma once

#include "report/digest.h"
#include "report/page.h"

void short_write_time(struct page *page, struct digest *digest);
void short_write_gpu(struct page *page, struct digest *digest);
void short_write_functions(struct page *page, struct digest *digest);
void short_write_waits(struct page *page, struct digest *digest);
void short_write_memory(struct page *page, struct digest *digest);

/* Adds a statement, cut to a length that reads well in a log. */
void short_add_source(struct page *page, const char *statement);
