#include "sampler/shared/label_registry.h"

#include "base/hash.h"
#include "sampler/shared/code_registry.h"
#include "sampler/shared/shared.h"

struct agent_labeller {
    struct labeller labeller;
    const struct process *process;
};

static const struct process *process_of(struct labeller *labeller)
{
    return ((struct agent_labeller *)labeller)->process;
}

static uint64_t word_of(uint64_t hash, uint32_t label)
{
    return hash >> 32 << 32 | label;
}

static uint32_t age_of(struct label_registry *registry, uint64_t word)
{
    return (uint32_t)word ? registry->last - (uint32_t)word : UINT32_MAX;
}

/* The other half of what is kept is for the time between this test and the sample's event. */
static bool is_current(struct label_registry *registry, uint64_t word, uint64_t hash)
{
    return word >> 32 == hash >> 32 && age_of(registry, word) < KEPT_LABELS / 2;
}

static SLOW_PATH uint32_t send_copy(struct shared *shared, struct span name)
{
    struct label_event *event = ring_reserve(&shared->ring, sizeof *event + name.size);
    if (!event)
        return LABEL_UNCOPIED;
    uint32_t label = 0;
    while (label <= LABEL_UNCOPIED)
        label = ++shared->labels.last;
    *event = (struct label_event){EVENT_LABEL, label, (uint32_t)name.size};
    memcpy(event->name, name.data, name.size);
    ring_commit(event);
    return label;
}

static uint32_t number_in(struct shared *shared, enum label_kind kind, struct span name)
{
    struct label_registry *registry = &shared->labels;
    uint64_t hash = hash_word(hash_span(name) + kind);
    _Atomic uint64_t *ways = &registry->by_text[hash % (COUNT_OF(registry->by_text) / 2) * 2];
    uint64_t words[] = {ways[0], ways[1]};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (is_current(registry, words[i], hash))
            return (uint32_t)words[i];
    uint32_t label = send_copy(shared, name);
    if (label != LABEL_UNCOPIED)
        ways[age_of(registry, words[1]) > age_of(registry, words[0])] = word_of(hash, label);
    return label;
}

static uint32_t number(struct labeller *labeller, enum label_kind kind, struct span name)
{
    return number_in(process_of(labeller)->shared, kind, name);
}

static _Atomic uint64_t *work_word(struct labeller *labeller, uint64_t work)
{
    struct label_registry *registry = &process_of(labeller)->shared->labels;
    return &registry->by_work[work % COUNT_OF(registry->by_work)];
}

static bool recall(struct labeller *labeller, uint64_t work, uint32_t *label)
{
    uint64_t word = *work_word(labeller, work);
    bool known =
        word == word_of(work, 0) || is_current(&process_of(labeller)->shared->labels, word, work);
    *label = known ? (uint32_t)word : 0;
    return known;
}

static void remember(struct labeller *labeller, uint64_t work, uint32_t label)
{
    if (label != LABEL_UNCOPIED)
        *work_word(labeller, work) = word_of(work, label);
}

static struct label_site site_of(struct labeller *labeller, uintptr_t code)
{
    const struct process *process = process_of(labeller);
    return code_registry_label_site(process->shared,
                                    code_registry_find(process, labeller->reader, code));
}

void label_registry_insert(struct trace *trace, const struct process *process,
                           struct py_reader *reader, bool is_suspended)
{
    struct agent_labeller own = {{reader, &process->shared->labels.hints, site_of, number, recall,
                                  remember, &trace->followed, 0},
                                 process};
    (is_suspended ? labels_read_suspended : labels_read)(&own.labeller, &trace->naming);
    trace->walked += own.labeller.walked;

    /* From the outermost, each frame moves out by the number of labels inside it. */
    uint32_t labels = 0, unmoved = trace->depth;
    for (uint32_t i = 0; i < trace->naming.count; i++)
        labels += trace->naming.all[i].label != 0;
    trace->depth += labels;
    for (uint32_t i = trace->naming.count; labels && i-- > 0;) {
        const struct naming_frame *frame = &trace->naming.all[i];
        if (!frame->label)
            continue;
        for (; unmoved > frame->position; unmoved--)
            trace->frames[unmoved - 1 + labels] = trace->frames[unmoved - 1];
        trace->frames[unmoved + --labels] =
            (struct raw_frame){CODE_LABEL - (int32_t)frame->kind, (int32_t)frame->label};
    }
    struct label_call call = labels_read_call(&own.labeller, &trace->naming);
    if (call.id)
        trace->frames[trace->depth++] = (struct raw_frame){CODE_CALL - (int32_t)call.kind,
                                                           (int32_t)(call.id >> (64 - CALL_BITS))};
}

void label_registry_insert_regions(struct trace *trace, const struct process *process,
                                   struct py_reader *reader, uintptr_t context)
{
    uintptr_t names[MAX_REGIONS];
    uint32_t root = trace->depth - 1 - (trace->frames[trace->depth - 1].code <= CODE_CALL);
    size_t count = py_regions_read(reader, process_regions(process), context, names);
    for (size_t i = 0; i < count; i++) {
        uint8_t text[MAX_LABEL_SIZE];
        struct span name = {text, py_text(reader, names[i], text, sizeof text)};
        if (!name.size)
            continue;
        for (uint32_t at = trace->depth++; at > root; at--)
            trace->frames[at] = trace->frames[at - 1];
        trace->frames[root++] = (struct raw_frame){
            CODE_LABEL - LABEL_REGION, (int32_t)number_in(process->shared, LABEL_REGION, name)};
    }
}

void label_registry_forget_all(struct label_registry *registry)
{
    registry->last += KEPT_LABELS;
}
