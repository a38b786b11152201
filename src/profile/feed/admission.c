#include "profile/feed/admission.h"

#include <stdlib.h>

#include "profile/feed/application.h"
#include "profile/feed/shipped.h"
#include "profile/feed/source_match.h"
#include "profile/model/collect.h"
#include "wire/cell.h"

/* In frames, from a compiled function out to torch.compile's wrapper. */
#define MAX_DYNAMO_DISTANCE 64

static uint32_t folded_frame(struct profile *profile)
{
    profile_add_notice(
        profile, 0, NOTICE_WARNING,
        span_of("too much generated code: from here on it is shown as " MARKER_GENERATED
                ", and charged to the line that calls it"));
    uint32_t name = code_name(profile, span_of(MARKER_GENERATED));
    return code_frame(profile, (struct frame_key){
                                   .kind = FRAME_MARKER, .file_name = name, .function_name = name});
}

enum frame_origin admission_origin(const struct profile *profile, uint32_t process,
                                   const char *file, const char *function,
                                   const struct frame_key *key)
{
    static const struct program unknown;
    if (key->origin == ORIGIN_PROGRAM || key->origin == ORIGIN_LIBRARY)
        return key->origin;
    const struct member *member = processes_find(profile, process);
    return scope_origin(member ? &member->program : &unknown, file, function, key->first_line);
}

/* `file` may be another than the agent's. */
static struct frame_key key_under(const struct profile *profile, const struct agent_frame *frame,
                                  const char *file)
{
    struct frame_key key = frame->key;
    key.origin = admission_origin(profile, frame->process, file, frame->function, &key);
    return key;
}

/* Text that the user typed, and the interpreter's own modules, do not multiply. */
static bool is_generated_name(const char *file, enum frame_origin origin)
{
    return file[0] != '/' && strncmp(file, "<frozen ", strlen("<frozen ")) != 0 &&
           (origin != ORIGIN_PROGRAM || scope_names_python_file(file));
}

static bool is_generated(const struct profile *profile, const struct agent_frame *frame,
                         const char *path, enum frame_origin origin)
{
    if (path[0] != '/' || !frame->reader)
        return is_generated_name(path, origin);
    const struct code *code = &profile->code;
    const struct file *file =
        &code->files.items[code->names.items[code_find_name(code, span_of(path))].file];
    if (file->name && file->source.known)
        return file->generated;
    return !frame->reader->predates(frame->reader->context, path,
                                    profile_process(profile, frame->process));
}

static bool has_room(const struct profile *profile, const struct agent_frame *frame,
                     const char *file, enum frame_origin origin)
{
    return !code_is_half_full(&profile->code) || !is_generated(profile, frame, file, origin);
}

static uint32_t add(struct profile *profile, const struct agent_frame *frame, const char *file)
{
    struct code *code = &profile->code;
    struct frame_key key = key_under(profile, frame, file);
    if (!has_room(profile, frame, file, key.origin)) {
        key.file_name = code_find_name(code, span_of(file));
        key.function_name = code_find_name(code, span_of(frame->function));
        uint32_t known = code_find_frame(code, &key);
        return known ? known : folded_frame(profile);
    }
    key.file_name = code_name(profile, span_of(file));
    key.function_name = code_name(profile, span_of(frame->function));
    uint32_t id = code_frame(profile, key);
    if (file[0] != '/' && code->frames.items[id].key.kind == FRAME_PYTHON)
        code->files.items[code->frames.items[id].file].generated =
            is_generated_name(file, key.origin);
    return id;
}

uint32_t admission_read_source(struct profile *profile, const struct agent_frame *frame)
{
    enum frame_origin origin = key_under(profile, frame, frame->file).origin;
    if (frame->file[0] != '/' || cell_prompt(frame->file) ||
        !has_room(profile, frame, frame->file, origin))
        return 0;
    uint32_t name = code_name(profile, span_of(frame->file));
    if (name == profile->code.omitted_name)
        return 0;
    uint32_t file_id = code_file(profile, name);
    struct file *file = &profile->code.files.items[file_id];
    if (file->kind != FRAME_PYTHON || file->requested_by)
        return file_id;
    file->requested_by = frame->process ? frame->process : UINT32_MAX;
    file->wanted |=
        origin == ORIGIN_PROGRAM || scope_selects(&profile->options, frame->file, origin);
    ARRAY_PUSH(profile->source_requests, file_id);
    if (frame->reader)
        frame->reader->read(frame->reader->context, profile, file_id);
    return file_id;
}

/* True if the code may go under the file's name. */
static bool belongs(struct profile *profile, const struct agent_frame *frame, uint32_t file_id,
                    const struct evidence *evidence)
{
    const struct file *file = &profile->code.files.items[file_id];
    struct source source = profile_source(profile, file_id);
    if (!source.line_count && source.state != SOURCE_PRESENT)
        return true;
    if (source_matches(profile, file_id, frame->function, frame->key.first_line, evidence) &&
        frame->key.number <= source.line_count + 1)
        return true;
    /* A template, or a file that was edited before it could be read, is still the code's own. */
    bool edited = source.state == SOURCE_EDITED;
    if (file->first_line || (!edited && scope_names_python_file(frame->file)))
        return false;
    profile_set_source(profile, file_id, edited ? SOURCE_EDITED : SOURCE_MISSING, span_of(""));
    return true;
}

/* The frame under the other path that its name could mean, or 0. */
static uint32_t add_under_other_path(struct profile *profile, const struct agent_frame *frame,
                                     const struct evidence *evidence)
{
    char *path = alloc_text(evidence->other_path);
    struct agent_frame other = *frame;
    other.file = path;
    uint32_t file_id = admission_read_source(profile, &other);
    uint32_t id =
        file_id && belongs(profile, &other, file_id, evidence) ? add(profile, &other, path) : 0;
    free(path);
    return id;
}

static uint32_t add_without_file(struct profile *profile, const struct agent_frame *frame,
                                 struct span relative_name)
{
    struct span given = relative_name.size ? relative_name : span_of(frame->file);
    char *name = alloc_format("<%.*s>", (int)given.size, given.data);
    struct agent_frame renamed = *frame;
    /* Whose it is follows from the name that the code has, not from what that led to. */
    if (!relative_name.size)
        renamed.key = key_under(profile, frame, frame->file);
    uint32_t id = add(profile, &renamed, name);
    free(name);
    return id;
}

static uint32_t add_shipped(struct profile *profile, const struct agent_frame *frame)
{
    struct evidence evidence;
    uint32_t file_id =
        evidence_read(frame->evidence, &evidence) ? shipped_file(profile, frame, &evidence) : 0;
    if (!file_id)
        return add(profile, frame, frame->file);
    /* Whose it is follows from the process that has the file, and not from the worker. */
    const struct code *code = &profile->code;
    const struct file *file = &code->files.items[file_id];
    struct agent_frame sent = *frame;
    if (file->first_line)
        sent.key.origin = code->frames.items[code->lines.items[file->first_line].frame].key.origin;
    else
        sent.process = file->requested_by;
    return add(profile, &sent, code_text(code, file->name));
}

/* Jinja names the code that it compiles after the template, but the lines are not the template's.
 */
static uint32_t add_from_file(struct profile *profile, const struct agent_frame *frame,
                              uint32_t file_id)
{
    const struct file_text *source = &profile->code.files.items[file_id].source;
    const char *extension = strrchr(strrchr(frame->file, '/'), '.');
    bool may_be_python = !extension || strncmp(extension, ".py", strlen(".py")) == 0 ||
                         strcmp(extension, ".ipynb") == 0 || strcmp(extension, ".wsgi") == 0;
    struct agent_frame own = *frame;
    if (!may_be_python && source->known && !source->size && source->state != SOURCE_TOO_LARGE)
        own.key.origin = ORIGIN_LIBRARY;
    return add(profile, &own, frame->file);
}

/* A process that had set its title before it was watched shows its script only by its frames. */
static void notice_entry_script(struct profile *profile, const struct agent_frame *frame,
                                uint32_t file_id)
{
    struct member *member = processes_find(profile, frame->process);
    if (member && member->process.age_ns && strcmp(frame->function, "<module>") == 0 &&
        scope_is_installed_script(&member->program, frame->file))
        application_read_script(&member->program, profile_source(profile, file_id).text);
}

uint32_t admission_frame(struct profile *profile, const struct agent_frame *frame)
{
    if (strcmp(frame->file, EVIDENCE_SHIPPED_FILE) == 0)
        return add_shipped(profile, frame);
    uint32_t file_id = admission_read_source(profile, frame);
    struct evidence evidence;
    if (!file_id || !evidence_read(frame->evidence, &evidence))
        return add(profile, frame, frame->file);
    notice_entry_script(profile, frame, file_id);
    if (belongs(profile, frame, file_id, &evidence))
        return add_from_file(profile, frame, file_id);
    uint32_t id = add_under_other_path(profile, frame, &evidence);
    return id ? id : add_without_file(profile, frame, evidence.relative_name);
}

/* The text of -c is the root of its stack; the same name further in is code given to exec. */
static bool is_given_to_exec(const struct profile *profile, uint32_t parent,
                             const struct frame_key *key)
{
    uint32_t outer_kind = model_frame(profile, parent)->key.kind;
    return (outer_kind == FRAME_PYTHON || outer_kind == FRAME_LABEL) &&
           strcmp(code_text(&profile->code, key->file_name), "<string>") == 0 &&
           strcmp(code_text(&profile->code, key->function_name), "<module>") == 0;
}

/* torch.compile replaces a function's code by a call of its graph. That keeps the function's names,
 * and is on its first line. */
static bool is_written_by_dynamo(const struct profile *profile, uint32_t parent,
                                 const struct frame_key *key)
{
    const struct code *code = &profile->code;
    if (key->number != key->first_line ||
        span_ends_with(span_of(code_text(code, key->function_name)), ">"))
        return false;
    for (int steps = 0; parent && steps < MAX_DYNAMO_DISTANCE; steps++) {
        const char *file = code_text(code, model_frame(profile, parent)->key.file_name);
        if (span_ends_with(span_of(file), "/torch/_dynamo/eval_frame.py"))
            return true;
        parent = model_stack(profile, parent)->parent;
    }
    return false;
}

/* Some generated code can be told from the program's only by its callers. */
static uint32_t frame_under(struct profile *profile, uint32_t parent, uint32_t frame)
{
    struct frame_key key = profile->code.frames.items[frame].key;
    if (key.origin != ORIGIN_PROGRAM || !parent ||
        !(is_given_to_exec(profile, parent, &key) || is_written_by_dynamo(profile, parent, &key)))
        return frame;
    key.origin = ORIGIN_LIBRARY;
    return code_frame(profile, key);
}

uint32_t admission_stack(struct profile *profile, uint32_t parent, uint32_t frame_id)
{
    frame_id = frame_under(profile, parent, frame_id);
    const struct frame *frame = &profile->code.frames.items[frame_id];
    if (profile->stacks.all.count > PROFILE_MAX_STACKS / 2 &&
        profile->code.files.items[frame->file].generated &&
        !stacks_find(&profile->stacks, parent, frame_id)) {
        if (frame->yours)
            return stacks_shorten(profile, parent, frame_id);
        frame_id = folded_frame(profile);
    }
    const struct frame_key *key = &profile->code.frames.items[frame_id].key;
    bool repeats_fold = frame_id == model_stack(profile, parent)->frame &&
                        strcmp(code_text(&profile->code, key->file_name), MARKER_GENERATED) == 0;
    return repeats_fold ? parent : stacks_intern(profile, parent, frame_id);
}
