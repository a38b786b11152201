/* From 3.12, os.fork warns if /proc/self/stat counts a second thread. The interpreter is shown the
 * count without the sampler, so that only the program's own threads cause the warning. */
#include "sampler/shared/real.h"
#include "sampler/shared/shared.h"

#define THREAD_COUNT_FIELD 20
#define STAT_SIZE 1024

static FILE *without_sampler(FILE *file)
{
    char text[STAT_SIZE] = {0};
    size_t size = fread(text, 1, sizeof text - 1, file);
    rewind(file);
    /* Counted from the end of the name, the second field, which can hold anything. */
    char *field = size ? strrchr(text, ')') : NULL;
    for (int i = 2; field && i < THREAD_COUNT_FIELD; i++)
        field = strchr(field + 1, ' ');
    FILE *copy = field ? fmemopen(NULL, sizeof text, "w+") : NULL;
    if (!copy)
        return file;
    int count = 0, before = (int)(++field - text);
    for (; *field >= '0' && *field <= '9'; field++)
        count = count * 10 + (*field - '0');
    fprintf(copy, "%.*s%d%s", before, text, count - 1, field);
    rewind(copy);
    fclose(file);
    return copy;
}

static FILE *corrected(FILE *file, const char *path, void *caller)
{
    bool counts_threads = file && agent.active &&
                          range_holds(agent.interpreter.module, (uintptr_t)caller) &&
                          strcmp(path, "/proc/self/stat") == 0;
    return counts_threads && agent.shared->control.serving ? without_sampler(file) : file;
}

EXPORT FILE *fopen(const char *path, const char *mode)
{
    return corrected(resolved()->fopen(path, mode), path, __builtin_return_address(0));
}

EXPORT FILE *fopen64(const char *path, const char *mode)
{
    return corrected(resolved()->fopen64(path, mode), path, __builtin_return_address(0));
}
