#include "cli/outputs.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/console.h"
#include "os/file.h"
#include "report/output_file.h"

static bool add_file(struct outputs *outputs, const char *path, struct error *error)
{
    for (size_t i = 0; i < outputs->files.count; i++)
        if (strcmp(outputs->files.items[i].path, path) == 0)
            return true;
    const struct format *format = format_find(outputs->options->format, path, error);
    bool compares = outputs->options->mode == MODE_DIFF;
    if (!format || (compares && !format_check_diff(format, path, error)) ||
        !output_file_check(path, error))
        return false;
    ARRAY_PUSH(outputs->files, (struct output){.path = path, .format = format});
    return true;
}

bool outputs_check(struct outputs *outputs, const struct options *options, struct profile *profile,
                   struct error *error)
{
    *outputs =
        (struct outputs){.options = options, .profile = profile, .rewritten_ns = clock_now()};
    for (size_t i = 0; i < options->outputs.count; i++) {
        const char *path = options->outputs.items[i];
        if (!add_file(outputs, strcmp(path, "-") == 0 ? "/dev/stdout" : path, error))
            return false;
    }
    if (options->format && !outputs->files.count)
        return format_find(options->format, "", error) &&
               error_set(error, "--format needs an output; add -o FILE, or `-o -` for stdout");
    return true;
}

void outputs_free(struct outputs *outputs)
{
    free(outputs->files.items);
}

static bool is_descriptor(const char *path)
{
    enum os_path_kind kind = os_path_kind(path);
    return kind == OS_PATH_DESCRIPTOR || kind == OS_PATH_OF_PROCESS;
}

bool outputs_need_descriptors(const struct outputs *outputs)
{
    for (size_t i = 0; i < outputs->files.count; i++)
        if (is_descriptor(outputs->files.items[i].path))
            return true;
    return false;
}

static struct report_options style_for(const struct outputs *outputs, int fd)
{
    struct report_options style = console_style(outputs->options, outputs->profile, fd);
    style.query.window = outputs->window ?: style.query.window;
    style.query.process = outputs->process;
    return style;
}

void outputs_print_report(const struct outputs *outputs)
{
    console_print_report(outputs->options, outputs->profile, style_for(outputs, STDERR_FILENO));
}

static bool save(const struct outputs *outputs, const char *path, const struct format *format,
                 struct error *error)
{
    struct report_options style = style_for(outputs, -1);
    return format_save(path, format, outputs->profile, &style, error);
}

static bool update_recording(struct outputs *outputs, struct output *file, struct error *error)
{
    if (!file->recording && !file->failed_to_start) {
        file->recording = recording_start(file->path, outputs->profile, error);
        if ((file->failed_to_start = !file->recording))
            return false;
    }
    return !file->recording || recording_update(file->recording, error);
}

bool outputs_update(struct outputs *outputs, struct error *error)
{
    if (outputs->finished)
        return true;
    pusher_update(outputs->pusher);
    recorder_update(outputs->recorder);
    double interval_s = outputs->options->interval_s;
    bool due = interval_s > 0 &&
               (double)(clock_now() - outputs->rewritten_ns) >= interval_s * (double)NS_PER_S;
    bool sound = true;
    for (size_t i = 0; i < outputs->files.count; i++) {
        struct output *file = &outputs->files.items[i];
        if (file->format->streamed) {
            sound &= update_recording(outputs, file, error);
        } else if (due) {
            /* A disk that stays full is reported once. */
            bool saved = save(outputs, file->path, file->format, error);
            sound &= saved || file->failing;
            file->failing = !saved;
        }
    }
    if (due && !outputs->files.count && outputs->options->headless)
        outputs_print_report(outputs);
    if (due)
        outputs->rewritten_ns = clock_now();
    return sound;
}

bool outputs_finish(struct outputs *outputs, struct error *error)
{
    pusher_finish(outputs->pusher);
    recorder_finish(outputs->recorder);
    for (size_t i = 0; !outputs->finished && i < outputs->files.count; i++) {
        struct output *file = &outputs->files.items[i];
        bool written = file->recording ? recording_finish(file->recording, error)
                                       : save(outputs, file->path, file->format, error);
        file->recording = NULL;
        if (!written && !outputs->failure.message[0])
            outputs->failure = *error;
    }
    outputs->finished = true;
    if (outputs->failure.message[0])
        *error = outputs->failure;
    return !outputs->failure.message[0];
}

bool outputs_finish_diff(const struct outputs *outputs, const struct diff *diff,
                         struct error *error)
{
    struct report_options style = console_style(outputs->options, outputs->profile, -1);
    bool saved = true;
    for (size_t i = 0; i < outputs->files.count; i++) {
        const struct output *file = &outputs->files.items[i];
        saved &= format_save_diff(file->path, file->format, diff, &style, error);
    }
    return saved;
}
