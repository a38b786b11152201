#include "sampler/thread/codes.h"

#include "base/clock.h"
#include "python/event_loop.h"
#include "python/file_name.h"
#include "sampler/shared/code_registry.h"
#include "sampler/thread/sampler.h"

/* With more, the registry's windows would begin to fill. */
#define CROWDED_COUNT ((1 << CODE_BITS) / 4)
#define CROWDED_BYTES (HEAP_SIZE / 4 * 3)
#define MAX_LARGE_INDEX (HEAP_SIZE / 4)
/* A reader of frames that takes longer has been cut short, and will push no event. */
#define READER_PATIENCE_NS NS_PER_S

_Static_assert(HEAP_HANDLES == 1 << CODE_BITS, "a slot is a handle");

enum stage {
    STAGE_IN_USE,
    /* No new stack can name it, but one that is being read may. */
    STAGE_RETIRED,
    /* Only events that are in the ring can. */
    STAGE_DUE,
};

static size_t texts_size(const struct code *code)
{
    size_t size = 0;
    for (int text = 0; text < TEXT_COUNT; text++)
        size += code->text_sizes[text];
    return (size + 7) & ~(size_t)7;
}

static void *tables_of(struct code *code)
{
    return code->bytes + texts_size(code);
}

static struct py_call_site *sites_of(struct code *code)
{
    return (struct py_call_site *)((struct py_line_run *)tables_of(code) + code->run_count);
}

void codes_forget(struct codes *codes, int32_t slot)
{
    if (!heap_at(&codes->heap, slot))
        return;
    heap_return(&codes->heap, slot);
    codes->generation++;
}

static void retire(struct shared *shared, struct codes *codes, int32_t slot)
{
    if (codes->stages[slot] != STAGE_IN_USE || !code_registry_retire(shared, slot))
        return;
    codes->stages[slot] = STAGE_RETIRED;
    if (!codes->retired_ns)
        codes->retired_ns = clock_now();
}

/* One that is read in place goes last, since its samples in the ring then lose their lines. */
static void retire_oldest(struct shared *shared, struct codes *codes)
{
    struct heap *heap = &codes->heap;
    size_t bytes = heap->live, count = heap->count, wanted_count = count / 3 * 2;
    for (int in_place = 0; in_place <= 1; in_place++)
        for (int32_t slot = NO_HANDLE; (slot = heap_next(heap, slot)) != NO_HANDLE;) {
            if (bytes <= HEAP_SIZE / 2 && (count <= wanted_count || in_place))
                return;
            if ((((struct code *)heap_at(heap, slot))->address != 0) != in_place)
                continue;
            retire(shared, codes, slot);
            bytes -= heap_size_of(heap, slot);
            count--;
        }
}

static bool is_crowded(const struct codes *codes)
{
    return codes->heap.live > CROWDED_BYTES || codes->heap.count > CROWDED_COUNT;
}

void codes_before_drain(struct sampler *sampler)
{
    struct codes *codes = &sampler->codes;
    if (!codes->retired_ns || (sampler->shared->frame_readers > 0 &&
                               clock_now() - codes->retired_ns < READER_PATIENCE_NS))
        return;
    for (size_t slot = 0; slot < COUNT_OF(codes->stages); slot++)
        if (codes->stages[slot] == STAGE_RETIRED)
            codes->stages[slot] = STAGE_DUE;
    codes->retired_ns = 0;
    codes->has_due = true;
}

static void release_due(struct sampler *sampler)
{
    struct codes *codes = &sampler->codes;
    /* The stack of a backward pass's caller is kept as slots, for as long as the pass lasts. */
    for (size_t i = 0; i < MAX_CALLERS; i++)
        for (uint32_t depth = 0; depth < sampler->gpu.callers[i].depth; depth++) {
            int32_t slot = sampler->gpu.callers[i].frames[depth].code;
            if (slot >= 0 && codes->stages[slot] == STAGE_DUE)
                codes->stages[slot] = STAGE_RETIRED;
        }
    for (int32_t slot = 0; slot < 1 << CODE_BITS; slot++)
        if (codes->stages[slot] == STAGE_DUE) {
            codes_forget(codes, slot);
            codes->stages[slot] = STAGE_IN_USE;
            address_set(shared_codes(sampler->shared), slot, ADDRESS_FREE);
        }
    codes->has_due = false;
}

void codes_after_drain(struct sampler *sampler)
{
    struct codes *codes = &sampler->codes;
    if (codes->has_due)
        release_due(sampler);
    bool refused = sampler->shared->codes_refused;
    if (refused)
        sampler->shared->codes_refused = false;
    if (is_crowded(codes) || (refused && !codes->retired_ns))
        retire_oldest(sampler->shared, codes);
}

static bool holds(struct span text, const char *part)
{
    return memmem(text.data, text.size, part, strlen(part));
}

static bool is_likely_yours(struct span file)
{
    return file.data[0] != '<' && !holds(file, "-packages/") && !holds(file, "/lib/python3") &&
           !holds(file, "/lib64/python3");
}

static struct code *store(struct codes *codes, int32_t slot, struct code *header,
                          const struct span texts[TEXT_COUNT], size_t tables_size)
{
    for (int text = 0; text < TEXT_COUNT; text++)
        header->text_sizes[text] = (uint16_t)texts[text].size;
    codes_forget(codes, slot);
    struct code *code =
        heap_take(&codes->heap, slot, sizeof *header + texts_size(header) + tables_size);
    if (!code)
        return NULL;
    *code = *header;
    uint8_t *out = code->bytes;
    for (int text = 0; text < TEXT_COUNT; out += texts[text++].size)
        memcpy(out, texts[text].data, texts[text].size);
    return code;
}

static struct span gather_evidence(struct sampler *sampler, const struct code_event *event,
                                   const struct span parts[PART_COUNT], struct span file,
                                   uint8_t out[EVIDENCE_MAX_SIZE])
{
    struct py_code_tables tables = {
        .layout = sampler->interpreter->runtime.layout,
        .file = parts[PART_FILE],
        .instructions = parts[PART_BYTECODE],
        .lines = parts[PART_LINES],
        .first_line = event->code.first_line,
        .names = &event->names,
    };
    /* After a change of directory, a relative name can mean either of two files. */
    char buffer[FILE_NAME_SIZE];
    if (file.data[0] == '/' && parts[PART_FILE].data[0] != '/') {
        struct span other = file_name_resolve(parts[PART_FILE], "", buffer);
        if (other.data[0] == '/' && !span_equal(other, file))
            tables.other_path = other;
    }
    if (event->address) {
        py_large_code_start(&event->code, peer_reader_begin(&sampler->peer),
                            &sampler->codes.scratch, &tables.lines, &tables.instructions);
        if (!code_registry_holds(sampler->shared, event->slot, event->address))
            tables.lines.size = 0;
    }
    return py_source_marks(&tables, out);
}

void codes_learn(struct sampler *sampler, const struct code_event *event)
{
    struct codes *codes = &sampler->codes;
    struct span parts[PART_COUNT];
    const uint8_t *at = event->parts;
    for (int part = 0; part < PART_COUNT; at += event->sizes[part++])
        parts[part] = (struct span){at, event->sizes[part]};
    char buffer[FILE_NAME_SIZE];
    struct span file = file_name_resolve(cell_report_see(sampler, parts[PART_FILE]),
                                         sampler->process->settings.directory, buffer);
    struct span name = parts[PART_NAME].size ? parts[PART_NAME] : span_of("<unknown>");
    uint8_t evidence[EVIDENCE_MAX_SIZE];
    const struct span texts[TEXT_COUNT] = {
        [TEXT_FILE] = file,
        [TEXT_FUNCTION] = name,
        [TEXT_EVIDENCE] = gather_evidence(sampler, event, parts, file, evidence)};
    int32_t first_line = event->code.first_line;
    struct code header = {
        .address = event->address,
        .first_line = first_line,
        .body_start = event->code.body_start,
        .names_generation = sampler->names.generation - 1,
        .in_asyncio = event_loop_owns(file),
        .enters_loop = event_loop_enters(file, name),
        .likely_yours = is_likely_yours(file),
    };
    if (event->address) {
        struct py_code large = event->code;
        if (py_large_code_size(&large) > MAX_LARGE_INDEX)
            large.lines.address = large.lines.size = large.bytecode.size = large.handlers.size = 0;
        struct code *code = store(codes, event->slot, &header, texts, py_large_code_size(&large));
        if (code)
            py_large_code_open(tables_of(code), &large);
        return;
    }
    const struct py_layout *layout = sampler->interpreter->runtime.layout;
    struct py_bytecode bytecode = {layout, parts[PART_BYTECODE], parts[PART_HANDLERS],
                                   codes->depths};
    header.run_count = py_line_runs(layout->minor, parts[PART_LINES], first_line, NULL, 0);
    header.site_count = py_call_sites(&bytecode, NULL, 0);
    struct code *code = store(codes, event->slot, &header, texts,
                              header.run_count * sizeof(struct py_line_run) +
                                  header.site_count * sizeof(struct py_call_site));
    if (!code)
        return;
    py_line_runs(layout->minor, parts[PART_LINES], first_line, tables_of(code), code->run_count);
    py_call_sites(&bytecode, sites_of(code), code->site_count);
}

struct code *codes_find(struct sampler *sampler, int32_t slot)
{
    struct codes *codes = &sampler->codes;
    if (slot < 0)
        return NULL;
    struct code *code = heap_at(&codes->heap, slot);
    if (!code)
        retire(sampler->shared, codes, slot);
    return code;
}

/* The object's destructor waits for the sampler, but not for ever. So what was read of it counts
 * only if it is still there afterwards. */
static int32_t line_in_place(struct sampler *sampler, struct code *code, struct raw_frame frame)
{
    int32_t line = py_large_code_line(tables_of(code), peer_reader_begin(&sampler->peer),
                                      &sampler->codes.scratch, frame.instruction);
    if (line && code_registry_holds(sampler->shared, frame.code, code->address))
        return line;
    sampler->codes.lost_line = true;
    return 0;
}

static void intern_texts(struct names *names, struct code *code)
{
    const uint8_t *at = code->bytes;
    for (int text = 0; text < TEXT_COUNT; at += code->text_sizes[text++])
        code->strings[text] = names_string(names, (struct span){at, code->text_sizes[text]});
    code->names_generation = names->generation;
}

uint32_t codes_frame(struct sampler *sampler, struct raw_frame frame)
{
    struct code *code = heap_at(&sampler->codes.heap, frame.code);
    if (code->names_generation != sampler->names.generation)
        intern_texts(&sampler->names, code);
    const struct py_line_run *runs = tables_of(code);
    int32_t line = code->address
                       ? line_in_place(sampler, code, frame)
                       : runs[py_line_run_charged(runs, code->run_count, frame.instruction,
                                                  code->body_start, code->first_line)]
                             .line;
    if (!code->strings[TEXT_EVIDENCE])
        return 0;
    return names_frame(&sampler->names, (struct frame){.kind = FRAME_PYTHON,
                                                       .likely_yours = code->likely_yours,
                                                       .file = code->strings[TEXT_FILE],
                                                       .function = code->strings[TEXT_FUNCTION],
                                                       .evidence = code->strings[TEXT_EVIDENCE],
                                                       .line = line,
                                                       .first_line = code->first_line});
}

struct py_call_site *codes_call_site(struct sampler *sampler, struct raw_frame frame)
{
    struct code *code = codes_find(sampler, frame.code);
    if (!code)
        return NULL;
    if (!code->address)
        return py_call_site_at(sites_of(code), code->site_count, frame.instruction);
    struct py_call_site *site =
        py_large_code_call_site(tables_of(code), peer_reader_begin(&sampler->peer),
                                &sampler->codes.scratch, frame.instruction);
    return code_registry_holds(sampler->shared, frame.code, code->address) ? site : NULL;
}
