#include "profile/model/labels.h"

#include <stdlib.h>

#include "profile/model/collect.h"
#include "profile/model/model.h"

#define MAX_KIND_SIZE 32
/* For the kinds that there is no room for. */
#define OTHER_KIND "other"

_Static_assert(PROFILE_MAX_LABEL_KINDS < 32, "a set of groups is one word");

static struct span without_brackets(const char *kind)
{
    struct span text = span_of(kind);
    bool bracketed = text.size >= 2 && kind[0] == '<' && kind[text.size - 1] == '>';
    return bracketed ? (struct span){text.data + 1, text.size - 2} : text;
}

void labels_init(struct labels *labels)
{
    ARRAY_PUSH(labels->all, (struct known_label){0});
    ARRAY_PUSH(labels->paths, (struct label_path){0});
    for (int kind = 0; kind < LABEL_KIND_COUNT; kind++)
        ARRAY_PUSH(labels->groups,
                   (struct label_group){.kind = alloc_text(without_brackets(label_file(kind)))});
}

void labels_free(struct labels *labels)
{
    for (size_t i = 0; i < labels->groups.count; i++)
        free(labels->groups.items[i].kind);
    for (size_t i = 0; i < labels->all.count; i++)
        free(labels->all.items[i].stated);
    free(labels->groups.items);
    free(labels->all.items);
    free(labels->paths.items);
    map_free(&labels->steps);
}

static uint32_t group_of(struct labels *labels, struct span kind)
{
    for (uint32_t group = 0; group < labels->groups.count; group++)
        if (span_equal(span_of(labels->groups.items[group].kind), kind))
            return group;
    bool fits =
        kind.size && kind.size <= MAX_KIND_SIZE && labels->groups.count < PROFILE_MAX_LABEL_KINDS;
    if (!fits && !span_equal(kind, span_of(OTHER_KIND)))
        return group_of(labels, span_of(OTHER_KIND));
    ARRAY_PUSH(labels->groups, (struct label_group){.kind = alloc_text(kind)});
    return (uint32_t)labels->groups.count - 1;
}

static uint32_t find(const struct code *code, const char *file, const char *name)
{
    return code_find_frame(code, &(struct frame_key){
                                     .file_name = code_find_name(code, span_of(file)),
                                     .function_name = code_find_name(code, span_of(name)),
                                     .kind = FRAME_LABEL,
                                     .origin = ORIGIN_LIBRARY,
                                 });
}

static uint32_t add(struct profile *profile, uint32_t group, const char *file, const char *name)
{
    struct labels *labels = &profile->labels;
    uint32_t frame = code_add_label(&profile->code, file, name, (uint32_t)labels->all.count);
    ARRAY_PUSH(labels->all, (struct known_label){.group = group, .frame = frame});
    return frame;
}

static uint32_t intern(struct profile *profile, uint32_t group_id, const char *file,
                       const char *name)
{
    struct label_group *group = &profile->labels.groups.items[group_id];
    uint32_t frame = find(&profile->code, file, name);
    if (frame)
        return frame;
    if (strcmp(name, LABEL_OTHERS) == 0)
        return add(profile, group_id, file, name);
    if (group->count == PROFILE_MAX_LABELS ||
        group->bytes + strlen(name) > PROFILE_MAX_LABEL_BYTES) {
        profile->labels.full = true;
        return intern(profile, group_id, file, LABEL_OTHERS);
    }
    group->count++;
    group->bytes += strlen(name);
    return add(profile, group_id, file, name);
}

uint32_t labels_frame(struct profile *profile, const char *kind, const char *name)
{
    uint32_t group = group_of(&profile->labels, without_brackets(kind));
    char *file = alloc_format("<%s>", profile->labels.groups.items[group].kind);
    uint32_t frame = intern(profile, group, file, *name ? name : LABEL_OTHERS);
    free(file);
    return frame;
}

bool labels_on_path(const struct labels *labels, uint32_t path, uint32_t label)
{
    while (path && labels->paths.items[path].label != label)
        path = labels->paths.items[path].parent;
    return path != 0;
}

struct innermost_labels labels_innermost(const struct labels *labels, uint32_t path)
{
    struct innermost_labels found = {0};
    for (unsigned groups = 0; path; path = labels->paths.items[path].parent) {
        uint32_t id = labels->paths.items[path].label;
        unsigned group = 1U << labels->all.items[id].group;
        if (!(groups & group))
            found.ids[found.count++] = id;
        groups |= group;
    }
    return found;
}

uint32_t labels_extend(struct profile *profile, uint32_t path, uint32_t label)
{
    struct labels *labels = &profile->labels;
    uint64_t step = (uint64_t)path << 32 | label;
    uint32_t known = (uint32_t)map_get(&labels->steps, step);
    if (known || labels_on_path(labels, path, label))
        return known ? known : path;
    uint32_t depth = labels->paths.items[path].depth + 1;
    if (depth > PROFILE_MAX_LABEL_DEPTH) {
        labels_warn_lost(profile);
        return path;
    }
    map_set(&labels->steps, step, (int64_t)labels->paths.count);
    ARRAY_PUSH(labels->paths, (struct label_path){path, label, depth});
    return (uint32_t)labels->paths.count - 1;
}

void labels_warn_lost(struct profile *profile)
{
    profile_add_notice(profile, 0, NOTICE_WARNING,
                       span_of("too many stacks or nested labels: some costs have lost their "
                               "labels, whose figures are too low"));
}

struct label_name profile_label(const struct profile *profile, uint32_t label_id)
{
    const struct labels *labels = &profile->labels;
    if (!label_id || label_id >= labels->all.count)
        return (struct label_name){"", ""};
    const struct known_label *label = &labels->all.items[label_id];
    return (struct label_name){
        labels->groups.items[label->group].kind,
        code_text(&profile->code, profile->code.frames.items[label->frame].key.function_name)};
}

size_t profile_label_count(const struct profile *profile)
{
    return profile->labels.all.count - 1;
}
