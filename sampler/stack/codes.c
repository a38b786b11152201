#include "sampler/stack/codes.h"

#include "python/event_loop.h"
#include "python/file_name.h"

static uint32_t *frames_of(struct code *code)
{
    return (uint32_t *)(code->runs + code->run_count);
}

static struct py_call_site *sites_of(struct code *code)
{
    return (struct py_call_site *)(frames_of(code) + code->run_count);
}

static size_t size_of(const struct code *code)
{
    return sizeof *code + code->run_count * (sizeof *code->runs + sizeof(uint32_t)) +
           code->site_count * sizeof(struct py_call_site);
}

void codes_forget(struct codes *codes, int32_t slot)
{
    struct code *code = codes->by_slot[slot];
    if (!code)
        return;
    heap_return(&codes->heap, code, size_of(code));
    codes->by_slot[slot] = NULL;
    codes->generation++;
}

void codes_learn(struct codes *codes, struct names *names, const struct code_event *event)
{
    struct span parts[PART_COUNT];
    const uint8_t *at = event->parts;
    for (int part = 0; part < PART_COUNT; at += event->sizes[part++])
        parts[part] = (struct span){at, event->sizes[part]};
    const struct py_layout *layout = agent.interpreter.runtime.layout;
    struct py_bytecode bytecode = {layout, parts[PART_BYTECODE], parts[PART_HANDLERS],
                                   codes->depths};
    if (bytecode.instructions.size > 2 * COUNT_OF(codes->depths))
        bytecode.instructions.size = 2 * COUNT_OF(codes->depths);

    char buffer[FILE_NAME_SIZE];
    struct span file = file_name_resolve(parts[PART_FILE], agent.settings.directory, buffer);
    struct span name = parts[PART_NAME].size ? parts[PART_NAME] : span_of("<unknown>");
    struct code header = {
        .file = names_string(names, file),
        .function = names_string(names, name),
        .first_line = event->first_line,
        .body_start = event->body_start,
        .run_count = py_line_runs(layout->minor, parts[PART_LINES], event->first_line, NULL, 0),
        .site_count = py_call_sites(&bytecode, NULL, 0),
        .in_asyncio = event_loop_owns(file),
        .enters_loop = event_loop_enters(file, name),
    };
    codes_forget(codes, event->slot);
    struct code *code = codes->by_slot[event->slot] = heap_take(&codes->heap, size_of(&header));
    if (!code)
        return;
    *code = header;
    py_line_runs(layout->minor, parts[PART_LINES], event->first_line, code->runs, code->run_count);
    memset(frames_of(code), 0, code->run_count * sizeof(uint32_t));
    py_call_sites(&bytecode, sites_of(code), code->site_count);
}

uint32_t codes_frame(struct code *code, struct names *names, int32_t instruction)
{
    size_t run = py_line_run_charged(code->runs, code->run_count, instruction, code->body_start,
                                     code->first_line);
    uint32_t *frame = &frames_of(code)[run];
    if (!*frame)
        *frame = names_frame(names, (struct frame){FRAME_PYTHON, code->file, code->function,
                                                   code->runs[run].line, code->first_line});
    return *frame;
}

struct py_call_site *codes_call_site(const struct codes *codes, struct raw_frame frame)
{
    struct code *code = frame.code == CODE_OMITTED ? NULL : codes->by_slot[frame.code];
    return code ? py_call_site_at(sites_of(code), code->site_count, frame.instruction) : NULL;
}
