#include "report/format.h"

#include <strings.h>

#include "report/output_file.h"

#define CHOICES_SIZE 256

#define ADDRESS(name) &(name),

static const struct format *const formats[] = {FORMATS(ADDRESS)};

size_t format_count(void)
{
    return COUNT_OF(formats);
}

const struct format *format_at(size_t index)
{
    return formats[index];
}

static bool ends_in(const char *path, const char *extension)
{
    size_t size = strlen(extension);
    return strlen(path) >= size && strcasecmp(path + strlen(path) - size, extension) == 0;
}

static void add_choice(char choices[CHOICES_SIZE], const char *choice)
{
    size_t used = strlen(choices);
    snprintf(choices + used, CHOICES_SIZE - used, "%s%s", used ? ", " : "", choice);
}

const struct format *format_find(const char *name, const char *path, struct error *error)
{
    char choices[CHOICES_SIZE] = "";
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const struct format *format = formats[i];
        if (name ? strcasecmp(name, format->name) == 0 ||
                       strcasecmp(name, format->extension + 1) == 0
                 : ends_in(path, format->extension))
            return format;
        add_choice(choices, name ? format->name : format->extension);
    }
    if (name)
        error_set(error, "unknown format '%s'; choose from %s", name, choices);
    else
        error_set(error, "cannot tell the format of %s; use --format, or end it in one of %s", path,
                  choices);
    return NULL;
}

bool format_check_diff(const struct format *format, const char *path, struct error *error)
{
    char choices[CHOICES_SIZE] = "";
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->write_diff)
            add_choice(choices, formats[i]->extension);
    return format->write_diff ||
           error_set(error, "cannot write %s: the %s format cannot hold a diff; choose from %s",
                     path, format->name, choices);
}

/* One of `profile` and `diff` is set. */
struct content {
    const struct format *format;
    struct profile *profile;
    const struct diff *diff;
    const struct report_options *options;
};

static bool write_content(FILE *out, const void *context)
{
    const struct content *content = context;
    struct report_options plain = *content->options;
    plain.color = false;
    plain.width = 0;
    return content->diff ? content->format->write_diff(out, content->diff, &plain)
                         : content->format->write(out, content->profile, &plain);
}

bool format_save(const char *path, const struct format *format, struct profile *profile,
                 const struct report_options *options, struct error *error)
{
    if (format->streamed && profile_run(profile).totals_only)
        return error_set(error,
                         "cannot write %s: a JSON profile has no history to record; "
                         "choose another format",
                         path);
    return output_file_write(path, write_content, &(struct content){format, profile, NULL, options},
                             error);
}

bool format_save_diff(const char *path, const struct format *format, const struct diff *diff,
                      const struct report_options *options, struct error *error)
{
    return format_check_diff(format, path, error) &&
           output_file_write(path, write_content, &(struct content){format, NULL, diff, options},
                             error);
}
