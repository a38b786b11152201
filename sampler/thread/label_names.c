#include "sampler/thread/label_names.h"

void label_names_learn(struct label_names *labels, const struct label_event *event)
{
    __auto_type kept = &labels->all[event->label % KEPT_LABELS];
    kept->label = event->label;
    kept->size = event->size;
    memcpy(kept->text, event->name, event->size);
}

uint32_t label_names_frame(const struct label_names *labels, struct names *names,
                           struct raw_frame raw)
{
    uint32_t label = (uint32_t)raw.instruction;
    __auto_type kept = &labels->all[label % KEPT_LABELS];
    struct frame frame = {
        .kind = FRAME_LABEL,
        .file = names_string(names, span_of(label_file((enum label_kind)(CODE_LABEL - raw.code)))),
    };
    if (kept->label == label)
        frame.function = names_string(names, (struct span){kept->text, kept->size});
    if (!frame.function)
        frame.function = names_string(names, span_of(LABEL_OTHERS));
    return names_frame(names, frame);
}
