#include "sampler/shared/handover.h"

#include <unistd.h>

/* Anyone can write to an abstract socket, but not with the process's key. */
struct label {
    uint64_t key;
    bool present[HANDED_OVER];
};

struct packet {
    struct label label;
    struct iovec text;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(HANDED_OVER * sizeof(int))];
    struct msghdr message;
};

static struct cmsghdr *packet_open(struct packet *packet)
{
    *packet = (struct packet){
        .text = {&packet->label, sizeof packet->label},
        .message = {.msg_iov = &packet->text,
                    .msg_iovlen = 1,
                    .msg_control = packet->control,
                    .msg_controllen = sizeof packet->control},
    };
    return CMSG_FIRSTHDR(&packet->message);
}

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

void handover_post(struct handover *handover)
{
    struct packet packet;
    struct cmsghdr *header = packet_open(&packet);
    int *numbers = (int *)CMSG_DATA(header), count = 0;
    packet.label.key = handover->key;
    for (int i = 0; i < HANDED_OVER; i++)
        if ((packet.label.present[i] = handover->waiting[i].open))
            numbers[count++] = handover->waiting[i].number;
    header->cmsg_len = CMSG_LEN(count * sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    packet.message.msg_controllen = CMSG_SPACE(count * sizeof(int));
    packet.message.msg_name = &handover->address;
    packet.message.msg_namelen = handover->address_size;
    int sender = open_socket();
    sendmsg(sender, &packet.message, MSG_NOSIGNAL);
    close(sender);
}

void handover_collect(struct handover *handover, int receiver)
{
    struct packet packet;
    struct cmsghdr *header = packet_open(&packet);
    if (recvmsg(receiver, &packet.message, MSG_CMSG_CLOEXEC) < 0 || header->cmsg_type != SCM_RIGHTS)
        return;
    const int *next = (const int *)CMSG_DATA(header);
    const int *end = next + (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    for (int i = 0; packet.label.key == handover->key && i < HANDED_OVER && next < end; i++)
        if (packet.label.present[i])
            descriptor_keep(&handover->waiting[i], *next++, false);
    while (next < end)
        close(*next++);
}

int handover_open_receiver(struct handover *handover)
{
    struct sockaddr *address = (struct sockaddr *)&handover->address;
    int receiver = open_socket();
    handover->address.sun_family = AF_UNIX;
    handover->address_size = sizeof handover->address;
    if (receiver >= 0 && (bind(receiver, address, sizeof address->sa_family) != 0 ||
                          getsockname(receiver, address, &handover->address_size) != 0)) {
        close(receiver);
        return -1;
    }
    return receiver;
}
