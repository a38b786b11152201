#include "profile/model/profile.h"

#include <stdlib.h>

#include "profile/model/collect.h"
#include "profile/model/leak_review.h"
#include "profile/model/model.h"
#include "profile/model/timeline.h"

/* The present waits this long for agents, whose figures would otherwise seem too low. */
#define PATIENCE_NS (500 * NS_PER_MS)
#define MAX_NOTICE_SIZE 1000

static char *copy_option(const char *text)
{
    return text && *text ? alloc_text(span_of(text)) : NULL;
}

struct profile *profile_new(const struct profile_options *options)
{
    struct profile *profile = alloc_zeroed(1, sizeof *profile);
    if (options)
        profile->options = (struct profile_options){
            .all = options->all,
            .only = copy_option(options->only),
            .exclude = copy_option(options->exclude),
        };
    options = &profile->options;
    profile->scope_names[SCOPE_ALL] = alloc_format("all");
    profile->scope_names[SCOPE_YOURS] =
        alloc_format("%s\n%s\n%s", options->all && options->exclude ? "any" : "yours",
                     options->only ? options->only : "", options->exclude ? options->exclude : "");
    profile->calendar_offset_ns = clock_read(CLOCK_REALTIME) - clock_now();
    profile->revision = 1;
    code_init(profile);
    labels_init(&profile->labels);
    stacks_init(profile);
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    for (size_t i = 0; i < profile->notices.count; i++)
        free((void *)profile->notices.items[i].text);
    for (int scope = 0; scope < SCOPE_COUNT; scope++) {
        free(profile->scope_names[scope]);
        leak_findings_free(&profile->leaks[scope]);
        free(profile->leak_logs[scope].all.items);
    }
    leak_findings_free(&profile->narrowed_leaks);
    const void *owned[] = {
        profile->options.only,         profile->options.exclude,  profile->subscribers.items,
        profile->command.data,         profile->blocks.items,     profile->peaked_lines.items,
        profile->source_changes.items, profile->notices.items,    profile->source_requests.items,
        profile->options.marks,        profile->events.all.items,
    };
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free((void *)owned[i]);
    code_free(&profile->code);
    labels_free(&profile->labels);
    stacks_free(&profile->stacks);
    processes_free(&profile->processes);
    rss_free_tree(&profile->rss);
    history_free(&profile->history);
    if (profile->sums)
        profile->sums->release(profile->sums);
    slice_release(profile->open.part);
    buffer_free(&profile->open.entries);
    buffer_free(&profile->output);
    free(profile);
}

enum scope profile_scope(const struct profile *profile)
{
    const struct profile_options *options = &profile->options;
    return options->all && !options->only && !options->exclude ? SCOPE_ALL : SCOPE_YOURS;
}

uint64_t profile_revision(const struct profile *profile)
{
    return profile->revision;
}

void profile_set_mark(struct profile *profile)
{
    timeline_seal(profile);
    profile->mark_ns = profile->now_ns;
    profile->revision++;
}

struct run profile_run(const struct profile *profile)
{
    const struct processes *processes = &profile->processes;
    bool launched = profile->run_changed != 0, exited = profile->exit_ns != 0;
    return (struct run){
        .command = profile->command,
        .pid = profile->pid,
        .start_ns = profile->start_ns,
        .now_ns = profile->now_ns,
        .baseline_ns = profile->baseline_ns,
        .began_earlier = profile->began_earlier,
        .origin_ns = profile->origin_ns ?: profile->start_ns,
        .mark_ns = profile->mark_ns,
        .calendar_offset_ns = profile->calendar_offset_ns,
        .exited = exited,
        .wait_status = profile->wait_status,
        .finished =
            profile->closed || (!processes->live && (launched ? exited : processes->last_id != 0)),
        .totals_only = profile->totals_only,
        .measured = processes->measured,
        .processes = processes->last_id,
        .live_processes = processes->live,
    };
}

char *profile_command_text(struct span command)
{
    char *text = alloc_text(command);
    for (size_t i = 0; i + 1 < command.size; i++)
        if (!text[i])
            text[i] = ' ';
    return text;
}

char *profile_short_command(struct span command)
{
    struct buffer shorter = {0};
    for (int word = 0; word < 2 && command.size > 0; word++) {
        size_t size = (size_t)number_min(
            (int64_t)command.size, (int64_t)strnlen((const char *)command.data, command.size) + 1);
        const uint8_t *slash = memrchr(command.data, '/', size);
        size_t folder =
            slash && (word == 0 || command.data[0] == '/') ? (size_t)(slash + 1 - command.data) : 0;
        buffer_append(&shorter, (struct span){command.data + folder, size - folder});
        command = (struct span){command.data + size, command.size - size};
    }
    buffer_append(&shorter, command);
    char *text = profile_command_text(buffer_span(&shorter));
    buffer_free(&shorter);
    return text;
}

char *profile_short_title(const char *title)
{
    char *words = alloc_text(span_of(title)), *space = words;
    if (title[0] != '/')
        return words;
    for (int word = 0; word < 2 && (space = strchr(space, ' ')); word++)
        *space++ = '\0';
    char *text = profile_short_command((struct span){(uint8_t *)words, strlen(title)});
    free(words);
    return text;
}

void model_set_command(struct profile *profile, struct span command)
{
    char *copy = alloc_text(command);
    free((void *)profile->command.data);
    profile->command = (struct span){(const uint8_t *)copy, command.size};
}

void profile_set_run(struct profile *profile, const struct record_run *run)
{
    if (run->command.size)
        model_set_command(profile, run->command);
    profile->pid = run->pid;
    profile->launch_ns = (int64_t)run->start_ns;
    profile->exit_ns = (int64_t)run->end_ns;
    profile->wait_status = (int)run->wait_status;
    if (!profile->started)
        timeline_enter(profile, profile->launch_ns, profile->launch_ns, false);
    profile->start_ns = number_min(profile->start_ns, profile->launch_ns);
    timeline_reach(profile, profile->exit_ns);
    profile->run_changed = ++profile->revision;
    if (profile->exit_ns)
        processes_see_run_end(profile);
}

void profile_advance(struct profile *profile, int64_t now_ns)
{
    if (!profile_run(profile).finished)
        timeline_reach(profile, now_ns - PATIENCE_NS);
    leak_review(profile);
}

void profile_follow_calendar(struct profile *profile)
{
    int64_t offset_ns = clock_read(CLOCK_REALTIME) - clock_now();
    if (llabs(offset_ns - profile->calendar_offset_ns) > NS_PER_S)
        profile->calendar_offset_ns = offset_ns;
}

void profile_add_output(struct profile *profile, struct span bytes)
{
    buffer_append(&profile->output, bytes);
    profile->output_end += bytes.size;
    size_t size = buffer_span(&profile->output).size;
    if (size > PROFILE_MAX_OUTPUT)
        buffer_consume(&profile->output, size - PROFILE_MAX_OUTPUT);
    profile->revision++;
}

struct span profile_output(const struct profile *profile, uint64_t *end)
{
    if (end)
        *end = profile->output_end;
    return buffer_span(&profile->output);
}

void profile_add_notice(struct profile *profile, uint32_t process, enum notice_kind kind,
                        struct span text)
{
    if (!text.size || profile->notices.count == PROFILE_MAX_NOTICES)
        return;
    text.size = strnlen((const char *)text.data, number_min((int64_t)text.size, MAX_NOTICE_SIZE));
    for (size_t i = 0; i < profile->notices.count; i++)
        if (span_equal(span_of(profile->notices.items[i].text), text))
            return;
    ARRAY_PUSH(profile->notices, (struct notice){kind, process, alloc_text(text)});
    profile->revision++;
}

void profile_warn_of_all(struct profile *profile, const char *text)
{
    if (profile->notices.count == PROFILE_MAX_NOTICES)
        free((char *)profile->notices.items[--profile->notices.count].text);
    profile_add_notice(profile, 0, NOTICE_WARNING, span_of(text));
}

size_t profile_notice_count(const struct profile *profile)
{
    return profile->notices.count;
}

const struct notice *profile_notice_at(const struct profile *profile, size_t index)
{
    return &profile->notices.items[index];
}

void model_warn_full(struct profile *profile)
{
    profile_add_notice(profile, 0, NOTICE_WARNING,
                       span_of("too many distinct stacks: new ones are shortened, or charged "
                               "to " MARKER_OMITTED));
}

void model_warn_folded(struct profile *profile)
{
    profile_add_notice(profile, 0, NOTICE_INFO,
                       span_of("to save room, some costs are no longer kept by thread or process; "
                               "narrowed views leave them out"));
}
