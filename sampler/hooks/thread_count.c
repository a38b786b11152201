/* From 3.12, os.fork warns if /proc/self/stat counts a second thread. The interpreter is shown the
 * count without the sampler, so that only the program's own threads cause the warning. */
#include "os/linux/parse.h"
#include "sampler/hooks/global.h"
#include "sampler/hooks/table.h"

#define STAT_SIZE 1024

static FILE *without_sampler(FILE *file)
{
    char text[STAT_SIZE] = {0};
    size_t size = fread(text, 1, sizeof text - 1, file);
    rewind(file);
    struct stat_fields fields;
    bool has_count = size && parse_stat(text, &fields) && *fields.at[STAT_THREADS];
    FILE *copy = has_count ? fmemopen(NULL, sizeof text, "w+") : NULL;
    if (!copy)
        return file;
    const char *field = fields.at[STAT_THREADS];
    int before = (int)(field - text), count = (int)parse_number(&field, 10);
    fprintf(copy, "%.*s%d%s", before, text, count - 1, field);
    rewind(copy);
    fclose(file);
    return copy;
}

static FILE *corrected(FILE *file, const char *path, void *caller)
{
    bool counts_threads = file && agent.process.active &&
                          range_holds(agent.process.interpreter.module, (uintptr_t)caller) &&
                          strcmp(path, "/proc/self/stat") == 0;
    return counts_threads && agent.process.shared->control.serving ? without_sampler(file) : file;
}

FILE *hook_fopen(const char *path, const char *mode)
{
    return corrected(resolved()->fopen(path, mode), path, __builtin_return_address(0));
}

FILE *hook_fopen64(const char *path, const char *mode)
{
    return corrected(resolved()->fopen64(path, mode), path, __builtin_return_address(0));
}

THREAD_COUNT_HOOKS(EXPORT_HOOK)
