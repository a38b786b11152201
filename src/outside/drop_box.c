#include "outside/drop_box.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/preload_list.h"
#include "os/file.h"
#include "os/process.h"

#define SOCKET_NAME "socket"
#define NEW_FILE (O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC)

static int open_folder_of(pid_t pid, const char *path)
{
    int root = os_root_open(pid), folder = os_open_directory(root, path);
    if (root != OS_OWN_ROOT)
        close(root);
    return folder;
}

static bool copy_agent(int folder, const char *agent)
{
    int from = open(agent, O_RDONLY | O_CLOEXEC), to = openat(folder, AGENT_FILE_NAME, NEW_FILE, 0);
    ssize_t sent = from >= 0 && to >= 0 && fchmod(to, 0444) == 0 ? 1 : -1;
    while (sent > 0)
        sent = sendfile(to, from, NULL, 1 << 24);
    close(from);
    close(to);
    return sent == 0;
}

static bool listen_in(struct drop_box *box)
{
    char folder[OS_PATH_SIZE];
    char *path = alloc_format("%s/" SOCKET_NAME, os_descriptor_path(box->folder, folder));
    bool listens = socket_listen_to_anyone(&box->listener, path);
    free(path);
    return listens;
}

static bool open_in(struct drop_box *box, pid_t pid, const char *parent, const char *agent)
{
    uint64_t number = 0;
    (void)!getrandom(&number, sizeof number, 0);
    *box = (struct drop_box){.path = alloc_format("%s/pytop-%012" PRIx64, parent, number >> 16),
                             .parent = open_folder_of(pid, parent),
                             .folder = -1,
                             .listener.fd = -1};
    box->agent = alloc_format("%s/" AGENT_FILE_NAME, box->path);
    box->socket = alloc_format("%s/" SOCKET_NAME, box->path);
    const char *name = basename(box->path);
    struct statvfs mount;
    struct stat status;
    if (fstatvfs(box->parent, &mount) != 0 || mount.f_flag & ST_NOEXEC ||
        mkdirat(box->parent, name, 0700) != 0)
        return false;
    /* The parent's owner could have put another in its place. */
    int folder = openat(box->parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fstat(folder, &status) != 0 || status.st_uid != geteuid() || status.st_nlink > 2 ||
        status.st_mode & 077) {
        close(folder);
        return false;
    }
    box->folder = folder;
    return copy_agent(folder, agent) && listen_in(box) && fchmod(folder, 0711) == 0;
}

bool drop_box_open(struct drop_box *box, pid_t pid, const char *agent, struct error *error)
{
    static const char *const parents[] = {"/tmp", "/dev/shm", "/var/tmp", "/run"};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        if (open_in(box, pid, parents[i], agent))
            return true;
        drop_box_close(box);
    }
    return error_set(error, "none of its /tmp, /dev/shm, /var/tmp and /run can be written to and "
                            "lets it load a library");
}

void drop_box_close(struct drop_box *box)
{
    socket_abandon(&box->listener);
    DIR *entries = box->folder >= 0 ? fdopendir(box->folder) : NULL;
    for (struct dirent *entry; entries && (entry = readdir(entries));)
        unlinkat(box->folder, entry->d_name, 0);
    if (entries) {
        closedir(entries);
        unlinkat(box->parent, basename(box->path), AT_REMOVEDIR);
    }
    if (box->parent >= 0)
        close(box->parent);
    free(box->path);
    free(box->agent);
    free(box->socket);
}

bool drop_box_serves(const struct drop_box *box, pid_t pid)
{
    struct stat seen, own;
    int folder = open_folder_of(pid, box->path);
    bool is_same = fstat(folder, &seen) == 0 && fstat(box->folder, &own) == 0 &&
                   seen.st_dev == own.st_dev && seen.st_ino == own.st_ino;
    if (folder >= 0)
        close(folder);
    return is_same;
}

int drop_box_add_note(const struct drop_box *box, pid_t pid, char **path)
{
    *path = alloc_format("%s/%d", box->path, pid);
    unlinkat(box->folder, basename(*path), 0);
    int note = openat(box->folder, basename(*path), NEW_FILE, 0);
    if (note >= 0)
        (void)!(fchmod(note, 0600) || fchown(note, os_process_user(pid), (gid_t)-1));
    return note;
}
