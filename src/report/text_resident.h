/* The text report's account of resident memory, at the peak and at the end. */
#pragma once

#include "report/digest.h"
#include "report/page.h"

/* Writes nothing where it is not measured. */
void text_resident_write(struct page *page, struct digest *digest);

/* For the brief report: the line that held most at the peak, if that was much. */
void text_resident_write_brief(struct page *page, struct digest *digest);
