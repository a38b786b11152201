#include "sampler/thread/calls.h"

#include "sampler/thread/sampler.h"

static void count(struct sampler *sampler, struct raw_frame call, uint32_t stack,
                  enum metric metric)
{
    const char *kind = label_file((enum label_kind)(CODE_CALL - call.code));
    uint32_t file = names_string(&sampler->names, span_of(kind)), outermost = 0;
    for (uint32_t id = stack; id; id = sampler->stacks.all[id].parent) {
        const struct frame *frame = &sampler->names.frames[sampler->stacks.all[id].frame];
        outermost = frame->kind == FRAME_LABEL && frame->file == file ? id : outermost;
    }
    if (outermost)
        totals_at(sampler, outermost, THREAD_NONE)[metric]++;
}

void calls_see(struct sampler *sampler, struct raw_frame call, uint32_t stack)
{
    uint32_t id = (uint32_t)call.instruction;
    if (!id)
        return;
    struct seen_call *set = sampler->calls.sets[id % COUNT_OF(sampler->calls.sets)];
    size_t way = 0;
    while (way < CALL_WAYS - 1 && set[way].id != id)
        way++;
    bool is_known = set[way].id == id;
    if (!is_known || !set[way].is_seen_again)
        count(sampler, call, stack, is_known ? METRIC_CALLS_SEEN_AGAIN : METRIC_CALLS_SEEN);
    memmove(set + 1, set, way * sizeof *set);
    set[0] = (struct seen_call){id, is_known};
}
