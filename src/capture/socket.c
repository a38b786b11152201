#include "capture/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/alloc.h"

#define PATH_MAX_SIZE (sizeof((struct sockaddr_un){0}.sun_path) - 1)
#define PARENT_MAX_SIZE 60
#define LOCK_ATTEMPTS 1000

static bool claim_directory(const char *path)
{
    struct stat status;
    mode_t mask = umask(0);
    (void)mkdir(path, 0700);
    umask(mask);
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           (status.st_mode & 0777) == 0700 && access(path, W_OK) == 0;
}

char *socket_private_directory(struct error *error)
{
    /* XDG_RUNTIME_DIR comes late: it goes at logout, and a detached program does not. */
    const char *parents[] = {getenv("TMPDIR"), "/tmp", getenv("XDG_RUNTIME_DIR"), "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        const char *parent = parents[i];
        if (!parent || parent[0] != '/' || strlen(parent) > PARENT_MAX_SIZE ||
            strpbrk(parent, " :"))
            continue;
        char *path = alloc_format("%s/pytop-%u", parent, geteuid());
        if (claim_directory(path))
            return path;
        free(path);
    }
    error_set(error, "cannot make a private directory in /tmp; set TMPDIR to a writable one");
    return NULL;
}

static bool check_length(const char *path, struct error *error)
{
    return strlen(path) <= PATH_MAX_SIZE ||
           error_set(error,
                     "socket path too long (%zu bytes, the limit is %zu); use one in /tmp: %s",
                     strlen(path), PATH_MAX_SIZE, path);
}

enum socket_end {
    CONNECTING,
    LISTENING,
    LISTENING_TO_ANYONE,
};

static int open_socket(const char *path, enum socket_end listening)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, path, strlen(path));
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    mode_t mask = umask(listening == LISTENING_TO_ANYONE ? 0111 : 0177);
    bool done = listening ? bind(fd, &address, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0
                          : connect(fd, &address, sizeof address) == 0;
    int cause = errno;
    umask(mask);
    if (done)
        return fd;
    close(fd);
    errno = cause;
    return -1;
}

/* Without it, one of two racing collectors could take the other's new socket for a dead one.
 * Anyone can lock /tmp, so the wait is bounded. */
static int lock_directory(const char *path)
{
    char *copy = alloc_text(span_of(path));
    int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(copy);
    for (int i = 0; fd >= 0 && i < LOCK_ATTEMPTS; i++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        usleep(1000);
    }
    return fd;
}

static enum listen_result clear_path(const char *path, struct error *error)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return LISTEN_OK;
    if (!S_ISSOCK(status.st_mode)) {
        error_set(error, "%s exists and is not a socket; choose another path", path);
        return LISTEN_FAILED;
    }
    int fd = open_socket(path, CONNECTING);
    if (fd >= 0 || errno == EAGAIN || errno == EPROTOTYPE) {
        if (fd >= 0)
            close(fd);
        error_set(error, "socket %s is in use; watch it with --attach, or choose another path",
                  path);
        return LISTEN_TAKEN;
    }
    if (errno == ENOENT || (errno == ECONNREFUSED && unlink(path) == 0))
        return LISTEN_OK;
    error_set(error, "cannot replace socket %s: %m; choose another path", path);
    return LISTEN_FAILED;
}

static bool bind_listener(struct listener *listener)
{
    struct stat status = {0};
    int fd = open_socket(listener->path, LISTENING);
    if (fd < 0)
        return false;
    (void)lstat(listener->path, &status);
    *listener = (struct listener){fd, listener->path, status.st_dev, status.st_ino};
    return true;
}

static char *private_path(struct error *error)
{
    char *directory = socket_private_directory(error);
    if (!directory)
        return NULL;
    /* A detached collector outlives the pid in its name, and containers can share /tmp. */
    char *path = alloc_format("%s/%d.sock", directory, getpid());
    for (int attempt = 2; access(path, F_OK) == 0; attempt++) {
        free(path);
        path = alloc_format("%s/%d-%d.sock", directory, getpid(), attempt);
    }
    free(directory);
    return path;
}

/* The program may change directory before its children connect. */
static char *absolute_path(const char *path, struct error *error)
{
    if (path[0] == '/')
        return alloc_text(span_of(path));
    char *directory = getcwd(NULL, 0);
    char *whole = directory ? alloc_format("%s/%s", directory, path) : NULL;
    if (!whole)
        error_set(error, "cannot find the current directory: %m; give an absolute socket path");
    free(directory);
    return whole;
}

enum listen_result socket_listen(struct listener *listener, const char *path, struct error *error)
{
    *listener = (struct listener){.fd = -1,
                                  .path = path ? absolute_path(path, error) : private_path(error)};
    enum listen_result result = LISTEN_FAILED;
    if (listener->path && check_length(listener->path, error)) {
        int lock = lock_directory(listener->path);
        result = clear_path(listener->path, error);
        if (result == LISTEN_OK && !bind_listener(listener)) {
            error_set(error, "cannot listen on socket %s: %m; choose another path", listener->path);
            result = LISTEN_FAILED;
        }
        if (lock >= 0)
            close(lock);
    }
    if (result != LISTEN_OK)
        socket_abandon(listener);
    return result;
}

bool socket_listen_to_anyone(struct listener *listener, const char *path)
{
    *listener = (struct listener){.fd = open_socket(path, LISTENING_TO_ANYONE)};
    return listener->fd >= 0;
}

int socket_restore(struct listener *listener)
{
    struct stat status;
    int former = listener->fd;
    bool removed = former >= 0 && lstat(listener->path, &status) != 0 && errno == ENOENT;
    return removed && bind_listener(listener) ? former : -1;
}

int socket_accept_anyone(const struct listener *listener, struct caller *caller)
{
    int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    /* These date from connect, so a worker that has since dropped privileges passes. */
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t size = sizeof peer;
    if (fd >= 0)
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    *caller = (struct caller){peer.pid, peer.uid, peer.uid == geteuid() || peer.uid == 0};
    return fd;
}

int socket_accept(const struct listener *listener, pid_t *peer)
{
    struct caller caller;
    int fd;
    while ((fd = socket_accept_anyone(listener, &caller)) >= 0 && !caller.is_trusted)
        close(fd);
    *peer = caller.pid;
    return fd;
}

void socket_inherit(const struct listener *listener)
{
    listen(listener->fd, SOMAXCONN);
}

void socket_abandon(struct listener *listener)
{
    if (listener->fd >= 0)
        close(listener->fd);
    free(listener->path);
    *listener = (struct listener){.fd = -1};
}

void socket_remove(struct listener *listener)
{
    struct stat status;
    if (listener->fd >= 0 && lstat(listener->path, &status) == 0 && S_ISSOCK(status.st_mode) &&
        status.st_dev == listener->device && status.st_ino == listener->inode)
        unlink(listener->path);
    socket_abandon(listener);
}

int socket_connect(const char *path, struct error *error)
{
    if (!check_length(path, error))
        return -1;
    int fd = open_socket(path, CONNECTING);
    if (fd >= 0)
        return fd;
    int cause = errno;
    struct stat status;
    if (cause == ENOENT)
        error_set(error, "no such socket: %s; start the program with --socket or PYTOP_SOCKET",
                  path);
    else if (stat(path, &status) == 0 && !S_ISSOCK(status.st_mode))
        error_set(error, "%s is not a socket; a recording or a profile needs --open", path);
    else if (cause == ECONNREFUSED)
        error_set(error, "stale socket: nothing listens on %s any more; start the program again",
                  path);
    else if (cause == EACCES)
        error_set(error, "permission denied for socket %s; attach as the user who owns it", path);
    else
        error_set(error, "cannot connect to socket %s: %s", path, strerror(cause));
    return -1;
}
