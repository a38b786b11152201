#include "profile/feed/shipped.h"

#include <stdlib.h>

#include "profile/feed/source_match.h"

/* For each script: the modules that are read, and the paths that are tried for them. */
#define MAX_MODULES 64
#define MAX_LOOKUPS 1024

/* A script and the modules beside it that it imports. The process that runs them may never have
 * been sampled there. */
struct project {
    struct profile *profile;
    struct agent_frame owner;
    char *folder;
    uint32_t files[MAX_MODULES];
    size_t count, lookups;
};

static void read_file(struct project *project, const char *path)
{
    const struct source_reader *reader = project->owner.reader;
    if (project->count == MAX_MODULES || project->lookups++ >= MAX_LOOKUPS ||
        !reader->predates(reader->context, path, NULL))
        return;
    project->owner.file = path;
    uint32_t file_id = admission_read_source(project->profile, &project->owner);
    for (size_t i = 0; i < project->count; i++)
        if (project->files[i] == file_id)
            return;
    if (file_id)
        project->files[project->count++] = file_id;
}

/* `stem` is a module's path without its extension. */
static void read_module(struct project *project, const char *stem)
{
    static const char *const endings[] = {".py", "/__init__.py"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char *path = alloc_format("%s%s", stem, endings[i]);
        read_file(project, path);
        free(path);
    }
}

static char *stem_of(const char *folder, const char *name)
{
    size_t dots = strspn(name, ".");
    char *base = alloc_format("%s", folder);
    for (char *slash; dots-- && (slash = strrchr(base, '/'));)
        *slash = 0;
    name += strspn(name, ".");
    char *stem = alloc_format("%s%s%s", base, *name ? "/" : "", name);
    for (char *dot = stem + strlen(base); (dot = strchr(dot, '.'));)
        *dot = '/';
    free(base);
    return stem;
}

/* "import a, b.c", "from a import b" and "from . import b". A name may be a module or not. */
static void follow_import(struct project *project, const char *importer, struct span line)
{
    static const char gaps[] = " \t,()";
    bool is_from = span_equal(file_text_identifier(line), span_of("from"));
    if (!is_from && !span_equal(file_text_identifier(line), span_of("import")))
        return;
    char *text = alloc_text(line), *rest = NULL, *package = NULL;
    text[strcspn(text, "#;")] = 0;
    strtok_r(text, gaps, &rest);
    for (char *word; (word = strtok_r(NULL, gaps, &rest));) {
        if (strcmp(word, "import") == 0 || strchr(word, '/'))
            continue;
        char *stem = stem_of(package ? package : *word == '.' ? importer : project->folder, word);
        read_module(project, stem);
        if (is_from && !package)
            package = stem;
        else
            free(stem);
    }
    free(package);
    free(text);
}

static void read_project(struct profile *profile, const struct agent_frame *frame,
                         struct member *member)
{
    struct program *program = &member->program;
    const char *directory = member->process.directory;
    char *script = program->path ? scope_absolute_path(directory, span_of(program->path)) : NULL;
    struct project project = {profile, *frame, alloc_format("%s", script ? script : directory),
                              .count = 0};
    project.owner.process = member->process.id;
    if (script) {
        *strrchr(project.folder, '/') = 0;
        read_file(&project, script);
    } else if (program->module && *directory == '/') {
        char *stem = stem_of(directory, program->module);
        char *entry = alloc_format("%s/__main__.py", stem);
        read_file(&project, entry);
        read_module(&project, stem);
        free(entry);
        free(stem);
    }
    program->main_file = project.files[0];
    program->project_read = true;
    for (size_t i = 0; i < project.count; i++) {
        uint32_t id = project.files[i];
        for (uint32_t number = 1; number <= profile_source(profile, id).line_count; number++)
            follow_import(&project, profile_file(profile, id).file,
                          file_text_trim(profile_source_line(profile, id, number)));
    }
    free(project.folder);
    free(script);
}

static bool is_comprehension(const char *function)
{
    const char *dot = strrchr(function, '.'), *name = dot ? dot + 1 : function;
    return name[0] == '<' && strcmp(name, "<lambda>") != 0;
}

static bool holds(const struct profile *profile, uint32_t file_id, const struct agent_frame *frame,
                  const struct evidence *evidence)
{
    /* A comprehension says too little of itself, so it goes with the function around it. */
    if (is_comprehension(frame->function) && !profile->code.files.items[file_id].shipped)
        return false;
    return frame->key.number <= profile_source(profile, file_id).line_count &&
           source_proves(profile, file_id, frame->function, frame->key.first_line, evidence);
}

/* Where the worker's own family has it, a like file of another program is no rival. */
static uint32_t find_in_family(const struct profile *profile, const struct agent_frame *frame,
                               const struct evidence *evidence)
{
    for (const struct member *member = processes_find(profile, frame->process); member;
         member = processes_find(profile, member->process.parent))
        if (member->program.main_file && holds(profile, member->program.main_file, frame, evidence))
            return member->program.main_file;
    return 0;
}

static uint32_t find_anywhere(const struct profile *profile, const struct agent_frame *frame,
                              const struct evidence *evidence)
{
    uint32_t found = 0;
    for (uint32_t id = 1; id < profile->code.files.count; id++) {
        if (!holds(profile, id, frame, evidence))
            continue;
        /* A symbolic link gives one file two names. */
        if (found &&
            !span_equal(profile_source(profile, found).text, profile_source(profile, id).text))
            return 0;
        if (!found || profile->code.files.items[id].first_line)
            found = id;
    }
    return found;
}

uint32_t shipped_file(struct profile *profile, const struct agent_frame *frame,
                      const struct evidence *evidence)
{
    /* The sender need not be an ancestor: Ray's workers are started by a server. */
    for (size_t i = 0; frame->reader && i < profile->processes.members.count; i++) {
        struct member *member = profile->processes.members.items[i];
        if (!member->program.project_read && !member->process.end_ns)
            read_project(profile, frame, member);
    }
    uint32_t file_id = find_in_family(profile, frame, evidence);
    if (!file_id)
        file_id = find_anywhere(profile, frame, evidence);
    profile->code.files.items[file_id].shipped = file_id != 0;
    return file_id;
}
