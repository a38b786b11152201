#include "sampler/thread/layout_check.h"

#include "python/runtime.h"
#include "sampler/thread/sampler.h"

/* A thread that is just ending can make one check fail. */
#define CHECKS_FOR_CERTAINTY 8

bool layout_check_has_failed(const struct layout_check *check)
{
    return check->failures == CHECKS_FOR_CERTAINTY;
}

void layout_check(struct sampler *sampler)
{
    struct layout_check *check = &sampler->layout;
    if (check->passes == CHECKS_FOR_CERTAINTY || layout_check_has_failed(check) ||
        sampler->interpreter->is_finalizing())
        return;
    *check = py_runtime_check(peer_reader_begin(&sampler->peer))
                 ? (struct layout_check){.failures = check->failures + 1}
                 : (struct layout_check){.passes = check->passes + 1};
}
