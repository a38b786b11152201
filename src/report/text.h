/* What the text reports share. The reports themselves are declared in report.h. */
#pragma once

#include "report/digest.h"
#include "report/page.h"

/* The points of the memory trend that their digests need. */
#define TEXT_MEMORY_POINTS 24

void text_write_remark(struct page *page, const struct digest *digest, const struct remark *remark);
