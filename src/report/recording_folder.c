#include "report/recording_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/number.h"

#define DATE_FORMAT "%Y%m%dT%H%M%S"
#define RECORDER_MASK 0xffffff
#define GZIPPED ".gz"
/* Beyond this year, nanoseconds would not fit. */
#define LAST_YEAR 2100

char *recording_folder_path(const char *folder, int64_t start_ns, uint32_t recorder)
{
    char date[32] = "";
    struct tm fields;
    if (gmtime_r(&(time_t){start_ns / NS_PER_S}, &fields))
        strftime(date, sizeof date, DATE_FORMAT, &fields);
    return alloc_format("%s/%s.%03dZ-%06x.pytop", folder, date,
                        (int)(start_ns % NS_PER_S / NS_PER_MS), recorder & RECORDER_MASK);
}

/* A name is pytop's only if pytop would write it just so. */
static bool parse_name(const char *folder, const char *name, struct folder_file *file)
{
    struct tm fields = {0};
    char *rest = strptime(name, DATE_FORMAT ".", &fields);
    if (!rest || fields.tm_year < 70 || fields.tm_year + 1900 > LAST_YEAR)
        return false;
    int64_t start_ns =
        timegm(&fields) * NS_PER_S + (int64_t)(strtoul(rest, &rest, 10) % 1000) * NS_PER_MS;
    if (strncmp(rest, "Z-", 2) != 0)
        return false;
    *file = (struct folder_file){.path = alloc_format("%s/%s", folder, name),
                                 .start_ns = start_ns,
                                 .recorder = (uint32_t)strtoul(rest + 2, NULL, 16),
                                 .is_gzipped = span_ends_with(span_of(name), GZIPPED)};
    char *own = recording_folder_path(folder, start_ns, file->recorder);
    size_t size = strlen(own);
    bool is_own = strncmp(own, file->path, size) == 0 &&
                  strcmp(file->path + size, file->is_gzipped ? GZIPPED : "") == 0;
    free(own);
    if (!is_own)
        free(file->path);
    return is_own;
}

static int compare_files(const void *left, const void *right)
{
    return strcmp(((const struct folder_file *)left)->path,
                  ((const struct folder_file *)right)->path);
}

bool recording_folder_list(const char *folder, struct folder_files *files)
{
    recording_folder_free(files);
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct folder_file file;
        struct stat status;
        if (!parse_name(folder, entry->d_name, &file))
            continue;
        if (fstatat(dirfd(listing), entry->d_name, &status, 0) != 0 || !S_ISREG(status.st_mode)) {
            free(file.path);
            continue;
        }
        file.bytes = status.st_size;
        ARRAY_PUSH(*files, file);
    }
    closedir(listing);
    if (files->count)
        qsort(files->items, files->count, sizeof *files->items, compare_files);
    return true;
}

void recording_folder_free(struct folder_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i].path);
    free(files->items);
    *files = (struct folder_files){0};
}
