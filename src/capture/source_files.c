#include "capture/source_files.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "capture/archive.h"
#include "os/file.h"
#include "os/process.h"
#include "profile/model/bounds.h"
#include "profile/model/collect.h"

#define CHECK_PAUSE_NS (900 * NS_PER_MS)
#define CHECKS_AT_ONCE 16
#define MAX_PEEK_SIZE (64 << 10)

/* /dev/stdin would be the collector's own. */
static bool depends_on_reader(const char *path)
{
    return os_path_kind(path) != OS_PATH_ORDINARY;
}

static enum source_state read_plain(int fd, size_t size, struct buffer *text)
{
    if (size > PROFILE_MAX_SOURCE_SIZE)
        return SOURCE_TOO_LARGE;
    ssize_t got = read(fd, buffer_reserve(text, size), size);
    if (got < 0)
        return SOURCE_MISSING;
    buffer_commit(text, got);
    return SOURCE_PRESENT;
}

/* Some leading part of `path` is a file. */
static enum source_state read_archived(int root, const char *path, struct stat *status,
                                       struct buffer *text)
{
    char *archive = alloc_text(span_of(path));
    int fd = -1;
    for (char *slash; fd < 0 && (slash = strrchr(archive, '/'));) {
        *slash = '\0';
        fd = os_open_regular(root, archive, status);
    }
    const char *member = path + strlen(archive) + 1;
    bool found =
        fd >= 0 && archive_read(fd, status->st_size, member, PROFILE_MAX_SOURCE_SIZE, text);
    if (fd >= 0)
        close(fd);
    free(archive);
    return found ? SOURCE_PRESENT : SOURCE_MISSING;
}

static bool changed_since(struct timespec date, int64_t started_ns)
{
    /* In seconds: a file can carry any date. One in the future is a wrong clock, not an edit. */
    double modified = (double)date.tv_sec + (double)date.tv_nsec / NS_PER_S;
    double age = (double)clock_read(CLOCK_REALTIME) / NS_PER_S - modified;
    return started_ns && age >= 0 && age < (double)(clock_now() - started_ns) / NS_PER_S;
}

static void read_source(void *root_pointer, struct profile *profile, uint32_t file_id)
{
    int root = *(const int *)root_pointer;
    struct source_request request = profile_source_request(profile, file_id);
    struct buffer text = {0};
    struct stat status = {0};
    enum source_state state = SOURCE_MISSING;
    errno = 0;
    int fd = depends_on_reader(request.path) ? -1 : os_open_regular(root, request.path, &status);
    if (fd >= 0) {
        state = read_plain(fd, status.st_size, &text);
        close(fd);
    } else if (errno == ENOTDIR) {
        state = read_archived(root, request.path, &status, &text);
    }
    if (state == SOURCE_PRESENT && request.process &&
        changed_since(status.st_mtim, request.process->start_ns))
        state = SOURCE_EDITED;
    profile_set_source_as_read(profile, file_id, state, buffer_span(&text), status.st_mtim);
    buffer_free(&text);
}

static bool predates(void *root_pointer, const char *path, const struct process *process)
{
    struct stat status;
    int fd = os_open_regular(*(const int *)root_pointer, path, &status);
    if (fd < 0)
        return errno == ENOTDIR;
    close(fd);
    return !process || !changed_since(status.st_mtim, process->start_ns);
}

static char *peek(void *root_pointer, const char *path)
{
    struct stat status;
    int fd =
        depends_on_reader(path) ? -1 : os_open_regular(*(const int *)root_pointer, path, &status);
    if (fd < 0)
        return NULL;
    struct buffer bytes = {0};
    read_plain(fd, (size_t)number_min(status.st_size, MAX_PEEK_SIZE), &bytes);
    close(fd);
    char *text = alloc_text(buffer_span(&bytes));
    buffer_free(&bytes);
    return text;
}

struct source_reader source_files_reader(int *root, pid_t pid)
{
    return (struct source_reader){read_source, predates, root, peek, os_process_variable, pid};
}

static void mark_as_edited(struct profile *profile, uint32_t file_id)
{
    profile_set_source(profile, file_id, SOURCE_EDITED, profile_source(profile, file_id).text);
}

void source_files_load(struct source_files *sources, struct profile *profile, int root,
                       int64_t started_ns)
{
    for (struct source_request request; profile_next_source_request(profile, &request);) {
        if (profile_source(profile, request.file_id).state != SOURCE_PRESENT)
            continue;
        if (changed_since(request.modified, started_ns))
            mark_as_edited(profile, request.file_id);
        else if (root == OS_OWN_ROOT)
            ARRAY_PUSH(sources->watched,
                       (struct watched_source){request.file_id, request.modified});
    }
}

/* A checkout or `touch` changes the date and not the text. */
static void check(struct watched_source *watched, struct profile *profile)
{
    const char *path = profile_file(profile, watched->file_id).file;
    struct source known = profile_source(profile, watched->file_id);
    struct stat status;
    if (known.state != SOURCE_PRESENT || stat(path, &status) != 0 ||
        memcmp(&status.st_mtim, &watched->modified, sizeof watched->modified) == 0)
        return;
    watched->modified = status.st_mtim;
    int fd = os_open_regular(OS_OWN_ROOT, path, &status);
    if (fd < 0)
        return;
    struct buffer text = {0};
    read_plain(fd, status.st_size, &text);
    close(fd);
    if (!span_equal(buffer_span(&text), known.text))
        mark_as_edited(profile, watched->file_id);
    buffer_free(&text);
}

void source_files_check(struct source_files *sources, struct profile *profile)
{
    int64_t now_ns = clock_now();
    if (now_ns < sources->next_check_ns)
        return;
    sources->next_check_ns = now_ns + CHECK_PAUSE_NS;
    for (size_t i = 0; i < CHECKS_AT_ONCE && i < sources->watched.count; i++)
        check(&sources->watched.items[sources->next++ % sources->watched.count], profile);
}

void source_files_free(struct source_files *sources)
{
    free(sources->watched.items);
}
