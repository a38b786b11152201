#include "os/linux/peers.h"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "os/linux/procfs.h"

#define MAX_COMMAND_SIZE 60
#define HEX_DIGITS_PER_WORD 8
#define UNIX_LISTENING 0x10000
#define UNNAMED_UNIX "an unnamed Unix socket"

struct table_reading {
    struct os_peers *peers;
    const char *protocol;
    int family;
};

struct endpoint {
    char text[INET6_ADDRSTRLEN + sizeof "[]:65535"];
    unsigned port;
};

static void remember(struct os_peers *peers, struct map *map, uint64_t inode, char *text)
{
    ARRAY_PUSH(peers->texts, text);
    map_set(map, inode, (int64_t)peers->texts.count);
}

static const char *recall(const struct os_peers *peers, const struct map *map, uint64_t inode)
{
    int64_t place = map_get(map, inode);
    return place ? peers->texts.items[place - 1] : NULL;
}

static const char *field_at(const char *line, int index)
{
    for (line += strspn(line, " "); index > 0; index--) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
    }
    return line;
}

static uint64_t number_at(const char *line, int index, int base)
{
    return strtoull(field_at(line, index), NULL, base);
}

/* The address is in words of the machine's byte order, as in "0100007F:1F90". */
static struct endpoint parse_endpoint(const char *field, int family)
{
    struct in6_addr address = {0};
    for (size_t i = 0; i < COUNT_OF(address.s6_addr32) && *field && *field != ':'; i++) {
        char word[HEX_DIGITS_PER_WORD + 1];
        snprintf(word, sizeof word, "%.*s", HEX_DIGITS_PER_WORD, field);
        address.s6_addr32[i] = (uint32_t)strtoul(word, NULL, 16);
        field += strlen(word);
    }
    bool is_mapped = family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&address);
    char host[INET6_ADDRSTRLEN] = "";
    inet_ntop(is_mapped ? AF_INET : family, &address.s6_addr32[is_mapped ? 3 : 0], host,
              sizeof host);
    struct endpoint endpoint = {.port = *field ? (uint16_t)strtoul(field + 1, NULL, 16) : 0};
    snprintf(endpoint.text, sizeof endpoint.text, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host,
             endpoint.port);
    return endpoint;
}

static void see_inet_socket(void *context, const char *line)
{
    const struct table_reading *reading = context;
    uint64_t state = number_at(line, 3, 16), inode = number_at(line, 9, 10);
    if (!inode)
        return;
    struct endpoint peer = parse_endpoint(field_at(line, 2), reading->family);
    char *text =
        peer.port ? alloc_format("%s %s%s", reading->protocol, peer.text,
                                 state == TCP_SYN_SENT ? " (connecting)" : "")
                  : alloc_format("a %s on %s %s", state == TCP_LISTEN ? "connection" : "datagram",
                                 reading->protocol,
                                 parse_endpoint(field_at(line, 1), reading->family).text);
    remember(reading->peers, &reading->peers->sockets, inode, text);
}

static void see_unix_socket(void *context, const char *line)
{
    struct os_peers *peers = context;
    const char *path = field_at(line, 7);
    const char *prefix = number_at(line, 3, 16) & UNIX_LISTENING ? "a connection on " : "";
    remember(peers, &peers->sockets, number_at(line, 6, 10),
             *path ? alloc_format("%sunix %s", prefix, path) : alloc_format(UNNAMED_UNIX));
}

static void read_sockets(struct os_peers *peers)
{
    static const struct {
        const char *file, *protocol;
        int family;
    } tables[] = {{"net/tcp", "tcp", AF_INET},
                  {"net/tcp6", "tcp", AF_INET6},
                  {"net/udp", "udp", AF_INET},
                  {"net/udp6", "udp", AF_INET6}};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        proc_each_piece(proc_open(peers->tid, 0, tables[i].file), '\n', see_inet_socket,
                        &(struct table_reading){peers, tables[i].protocol, tables[i].family});
    proc_each_piece(proc_open(peers->tid, 0, "net/unix"), '\n', see_unix_socket, peers);
    peers->has_sockets = true;
}

/* The tables do not say which Unix sockets are joined. 0 if the kernel will not either. */
static uint32_t unix_peer(uint32_t inode)
{
    struct {
        struct nlmsghdr header;
        struct unix_diag_req query;
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0},
                 {.sdiag_family = AF_UNIX,
                  .udiag_ino = inode,
                  .udiag_show = UDIAG_SHOW_PEER,
                  .udiag_cookie = {~0U, ~0U}}};
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg socket;
        struct rtattr attribute;
        uint32_t peer;
    } reply = {0};
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return 0;
    bool answered = send(fd, &request, sizeof request, 0) > 0 &&
                    recv(fd, &reply, sizeof reply, MSG_DONTWAIT) == sizeof reply;
    close(fd);
    return answered && reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                   reply.attribute.rta_type == UNIX_DIAG_PEER
               ? reply.peer
               : 0;
}

static const char *socket_peer(struct os_peers *peers, uint64_t inode)
{
    if (!peers->has_sockets)
        read_sockets(peers);
    const char *text = recall(peers, &peers->sockets, inode) ?: "a socket";
    uint32_t other = strcmp(text, UNNAMED_UNIX) == 0 ? unix_peer((uint32_t)inode) : 0;
    return other ? recall(peers, &peers->sockets, other) ?: text : text;
}

static void read_descriptor(pid_t pid, int fd, char target[PATH_MAX])
{
    char name[OS_PATH_SIZE / 2];
    snprintf(name, sizeof name, "fd/%d", fd);
    proc_link(pid, 0, name, target, PATH_MAX);
}

/* 0 unless `target` is as "pipe:[4711]". */
static uint64_t inode_after(const char *target, const char *prefix)
{
    size_t size = strlen(prefix);
    return strncmp(target, prefix, size) == 0 ? strtoull(target + size, NULL, 10) : 0;
}

char *peers_name_child(pid_t pid)
{
    char words[MAX_COMMAND_SIZE];
    size_t size = os_command(pid, 0, words, sizeof words);
    for (size_t i = 0; i + 1 < size; i++)
        words[i] = words[i] ?: ' ';
    return size ? alloc_format("child %d (%s)", pid, words) : alloc_format("child %d", pid);
}

static void see_child(void *context, int pid)
{
    struct os_peers *peers = context;
    struct os_stat stat;
    if (!os_stat(pid, pid, &stat) || stat.parent != peers->pid)
        return;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        char target[PATH_MAX], own[PATH_MAX];
        read_descriptor(pid, fd, target);
        read_descriptor(peers->tid, fd, own);
        /* One that it has only inherited leads elsewhere. */
        if (!inode_after(target, "pipe:[") || strcmp(target, own) == 0)
            continue;
        char *child = peers_name_child(pid);
        remember(peers, &peers->pipes, inode_after(target, "pipe:["),
                 alloc_format("a pipe to %s", child));
        free(child);
    }
}

static const char *pipe_peer(struct os_peers *peers, uint64_t inode)
{
    if (!peers->has_pipes)
        os_each_process(see_child, peers);
    peers->has_pipes = true;
    return recall(peers, &peers->pipes, inode) ?: "a pipe";
}

char *peers_of_descriptor(struct os_peers *peers, int fd)
{
    static const char anonymous[] = "anon_inode:";
    char target[PATH_MAX];
    read_descriptor(peers->tid, fd, target);
    if (inode_after(target, "socket:["))
        return alloc_format("%s", socket_peer(peers, inode_after(target, "socket:[")));
    if (inode_after(target, "pipe:["))
        return alloc_format("%s", pipe_peer(peers, inode_after(target, "pipe:[")));
    if (target[0] == '/')
        return alloc_format("file %s", target);
    bool is_anonymous = strncmp(target, anonymous, strlen(anonymous)) == 0;
    return alloc_format("descriptor %d%s%s", fd, is_anonymous ? " " : "",
                        is_anonymous ? target + strlen(anonymous) : "");
}

void os_peers_free(struct os_peers *peers)
{
    for (size_t i = 0; i < peers->texts.count; i++)
        free(peers->texts.items[i]);
    free(peers->texts.items);
    map_free(&peers->sockets);
    map_free(&peers->pipes);
}
