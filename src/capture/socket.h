/* The collector's Unix socket, which is for its owner alone. Descriptors never block. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct listener {
    int fd;
    /* Absolute. */
    char *path;
    /* The file that was bound, so that a successor's is never removed. */
    dev_t device;
    ino_t inode;
};

enum listen_result {
    LISTEN_OK,
    /* Something answers there already. */
    LISTEN_TAKEN,
    LISTEN_FAILED,
};

/* A directory that only this user can enter, with a short path that LD_PRELOAD can hold. */
char *socket_private_directory(struct error *error);

/* Replaces a dead socket, and nothing else. With no path, picks one in the private directory. */
enum listen_result socket_listen(struct listener *listener, const char *path, struct error *error);

/* For a short path where nothing is yet. It is the caller's to remove. */
bool socket_listen_to_anyone(struct listener *listener, const char *path);

/* Binds again if the file was removed. Returns the former descriptor, to be closed, or -1. */
int socket_restore(struct listener *listener);

/* As it was when it connected. */
struct caller {
    pid_t pid;
    uid_t user;
    /* It is this user, or root. */
    bool is_trusted;
};

/* The next connection, or -1. */
int socket_accept_anyone(const struct listener *listener, struct caller *caller);

/* The next connection made by this user or by root, or -1. */
int socket_accept(const struct listener *listener, pid_t *peer);

/* Makes peer credentials name this process, and not the one that bound. */
void socket_inherit(const struct listener *listener);

/* Closes this process's copy, for when another goes on listening. */
void socket_abandon(struct listener *listener);
void socket_remove(struct listener *listener);

int socket_connect(const char *path, struct error *error);
