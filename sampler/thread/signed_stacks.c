#include "sampler/thread/signed_stacks.h"

#include "sampler/thread/sampler.h"

uint32_t signed_stacks_resolve(struct sampler *sampler, uint64_t signature,
                               const struct raw_frame *frames, uint32_t depth)
{
    uint32_t stack = stacks_resolve(sampler, frames, depth).id;
    if (!signature)
        return stack;
    struct signed_stack *set = sampler->signed_stacks.all[signature % SIGNATURE_SLOTS];
    if (stack) {
        if (set[0].signature != signature)
            set[1] = set[0];
        set[0] = (struct signed_stack){signature, stack};
        sampler->signed_stacks.is_used = true;
    }
    return set[0].signature == signature   ? set[0].stack
           : set[1].signature == signature ? set[1].stack
                                           : OMITTED_STACK;
}
