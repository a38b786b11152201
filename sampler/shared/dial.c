#include "sampler/shared/dial.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* In a new user namespace, ids that have no mapping all read the same. */
static bool is_trusted(int socket, bool launched)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == 0 || peer.uid == geteuid() || peer.uid == getuid() || launched);
}

int dial_collector(const struct settings *settings)
{
    const char *path = settings->socket;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return -1;
    memcpy(address.sun_path, path, strlen(path));
    int number = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (number >= 0 && (connect(number, (struct sockaddr *)&address, sizeof address) ||
                        !is_trusted(number, settings->launched))) {
        close(number);
        return -1;
    }
    return number;
}
