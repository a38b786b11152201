/* The text report's lists of lines for resident memory, at the peak and at the end, and for the
 * GPU. */
#pragma once

#include "report/digest.h"
#include "report/page.h"

/* These write nothing where it is not measured. */
void text_resident_write(struct page *page, struct digest *digest);
void text_resident_write_gpu(struct page *page, struct digest *digest);

/* For the brief report: the line that held most at the peak, if that was much. */
void text_resident_write_brief(struct page *page, struct digest *digest);
