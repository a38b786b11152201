#include "capture/archive.h"

#include <fcntl.h>
#include <limits.h>
#include <minizip/unzip.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/map.h"

#define MAX_MEMBERS 200000

/* Where each member is listed, plus one, by a hash of its archive and its name; and 1 for the hash
 * of an archive alone. minizip's own search reads the list anew for every name, which would stop
 * the collector for 50 ms a file in an application of 20,000. */
static struct map listings;

/* The archive is open already, perhaps under another root. */
static void *open_descriptor(void *opaque, const void *fd, int mode)
{
    (void)opaque, (void)mode;
    int copy = fcntl(*(const int *)fd, F_DUPFD_CLOEXEC, 0);
    FILE *file = fdopen(copy, "r");
    if (!file)
        close(copy);
    return file;
}

/* Changes when the file is written again. */
static uint64_t identity_of(const struct stat *status, size_t size)
{
    const uint64_t parts[] = {status->st_dev, status->st_ino, size, status->st_ctim.tv_sec,
                              status->st_ctim.tv_nsec};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        hash = hash_word(hash + parts[i]);
    return hash;
}

/* Of the member that `archive` stands at. */
static bool describe(unzFile archive, unz_file_info64 *member, char name[PATH_MAX])
{
    return unzGetCurrentFileInfo64(archive, member, name, PATH_MAX, NULL, 0, NULL, 0) == UNZ_OK &&
           member->size_filename < PATH_MAX;
}

static void list_members(unzFile archive, uint64_t identity)
{
    if (listings.count > MAX_MEMBERS)
        map_free(&listings);
    map_set(&listings, identity, 1);
    int state = unzGoToFirstFile(archive);
    for (int i = 0; state == UNZ_OK && i < MAX_MEMBERS; i++, state = unzGoToNextFile(archive)) {
        unz_file_info64 member;
        char name[PATH_MAX];
        if (describe(archive, &member, name))
            map_set(&listings, identity ^ hash_span(span_of(name)),
                    (int64_t)(unzGetOffset64(archive) + 1));
    }
}

static bool go_to_member(unzFile archive, uint64_t identity, const char *name,
                         unz_file_info64 *member)
{
    if (!map_get(&listings, identity))
        list_members(archive, identity);
    uint64_t listing = (uint64_t)map_get(&listings, identity ^ hash_span(span_of(name)));
    char found[PATH_MAX];
    return listing && unzSetOffset64(archive, listing - 1) == UNZ_OK &&
           describe(archive, member, found) && strcmp(found, name) == 0;
}

/* Closing the member checks its CRC. */
static bool unpack(unzFile archive, unsigned size, struct buffer *out)
{
    bool whole = unzOpenCurrentFile(archive) == UNZ_OK &&
                 unzReadCurrentFile(archive, buffer_reserve(out, size), size) == (int)size &&
                 unzCloseCurrentFile(archive) == UNZ_OK;
    if (whole)
        buffer_commit(out, size);
    return whole;
}

bool archive_read(int fd, size_t file_size, const char *name, size_t limit, struct buffer *out)
{
    struct stat status;
    zlib_filefunc64_def calls;
    fill_fopen64_filefunc(&calls);
    calls.zopen64_file = open_descriptor;
    unzFile archive = fstat(fd, &status) == 0 ? unzOpen2_64(&fd, &calls) : NULL;
    if (!archive)
        return false;
    unz_file_info64 member;
    bool whole = go_to_member(archive, identity_of(&status, file_size), name, &member) &&
                 member.uncompressed_size <= limit &&
                 unpack(archive, (unsigned)member.uncompressed_size, out);
    unzClose(archive);
    return whole;
}
