#include "sampler/shared/handover.h"

#include <unistd.h>

/* Anyone can write to an abstract socket, but not with the process's key. */
struct label {
    uint64_t key;
    bool present[HANDED_OVER];
};

struct parcel {
    struct label label;
    struct iovec text;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(HANDED_OVER * sizeof(int))];
    struct msghdr message;
};

static struct cmsghdr *open_parcel(struct parcel *parcel)
{
    *parcel = (struct parcel){
        .text = {&parcel->label, sizeof parcel->label},
        .message = {.msg_iov = &parcel->text,
                    .msg_iovlen = 1,
                    .msg_control = parcel->control,
                    .msg_controllen = sizeof parcel->control},
    };
    return CMSG_FIRSTHDR(&parcel->message);
}

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

void handover_post(struct handover *handover)
{
    struct parcel parcel;
    struct cmsghdr *header = open_parcel(&parcel);
    int *numbers = (int *)CMSG_DATA(header), count = 0;
    parcel.label.key = handover->key;
    for (int i = 0; i < HANDED_OVER; i++)
        if ((parcel.label.present[i] = handover->waiting[i].open))
            numbers[count++] = handover->waiting[i].number;
    header->cmsg_len = CMSG_LEN(count * sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    parcel.message.msg_controllen = CMSG_SPACE(count * sizeof(int));
    parcel.message.msg_name = &handover->address;
    parcel.message.msg_namelen = handover->address_size;
    int sender = open_socket();
    sendmsg(sender, &parcel.message, MSG_NOSIGNAL);
    close(sender);
}

void handover_collect(struct handover *handover, int mailbox)
{
    struct parcel parcel;
    struct cmsghdr *header = open_parcel(&parcel);
    if (recvmsg(mailbox, &parcel.message, MSG_CMSG_CLOEXEC) < 0 || header->cmsg_type != SCM_RIGHTS)
        return;
    const int *next = (const int *)CMSG_DATA(header);
    const int *end = next + (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    for (int i = 0; parcel.label.key == handover->key && i < HANDED_OVER && next < end; i++)
        if (parcel.label.present[i])
            descriptor_keep(&handover->waiting[i], *next++, false);
    while (next < end)
        close(*next++);
}

int handover_open_mailbox(struct handover *handover)
{
    struct sockaddr *address = (struct sockaddr *)&handover->address;
    int mailbox = open_socket();
    handover->address.sun_family = AF_UNIX;
    handover->address_size = sizeof handover->address;
    if (mailbox >= 0 && (bind(mailbox, address, sizeof address->sa_family) != 0 ||
                         getsockname(mailbox, address, &handover->address_size) != 0)) {
        close(mailbox);
        return -1;
    }
    return mailbox;
}
