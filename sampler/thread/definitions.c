#include "sampler/thread/definitions.h"

#include "sampler/thread/sampler.h"

bool define_string(struct sampler *sampler, uint32_t id)
{
    bool *defined = &sampler->defined.strings[id];
    if (!*defined)
        *defined = link_send(&sampler->link,
                             &(struct record){.type = RECORD_STRING,
                                              .string = {id, names_text(&sampler->names, id)}});
    return *defined;
}

static bool define_frame(struct sampler *sampler, uint32_t id)
{
    bool *defined = &sampler->defined.frames[id];
    if (*defined)
        return true;
    struct frame frame = sampler->names.frames[id];
    struct record record = {
        .type = RECORD_FRAME,
        .frame = {.id = id,
                  .kind = frame.kind,
                  .file = frame.file,
                  .function = frame.function,
                  .line = frame.line > 0 ? frame.line : 0,
                  .first_line = frame.first_line > 0 ? frame.first_line : 0},
    };
    if (frame.evidence)
        record.frame.evidence = names_text(&sampler->names, frame.evidence);
    *defined = define_string(sampler, frame.file) && define_string(sampler, frame.function) &&
               link_send(&sampler->link, &record);
    return *defined;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a trace. */
bool define_stack(struct sampler *sampler, uint32_t id)
{
    bool *defined = &sampler->defined.stacks[id];
    if (!id || *defined)
        return true;
    struct stack stack = sampler->stacks.all[id];
    struct record record = {.type = RECORD_STACK, .stack = {id, stack.parent, stack.frame}};
    if (stack.cut && stack.frame == sampler->stacks.all[OMITTED_STACK].frame)
        sampler->stacks.overflowed = true;
    else if (stack.cut)
        sampler->stacks.shortened = true;
    *defined = define_stack(sampler, stack.parent) && define_frame(sampler, stack.frame) &&
               link_send(&sampler->link, &record);
    return *defined;
}
