#include "sampler/thread/handover.h"

#include <unistd.h>

#include "sampler/thread/process_report.h"
#include "sampler/thread/sampler.h"

#define KEPT 5

/* Anyone can write to an abstract socket, but not with the process's key. */
struct label {
    uint64_t key;
    bool present[KEPT];
};

struct parcel {
    struct label label;
    struct iovec text;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(KEPT * sizeof(int))];
    struct msghdr message;
};

static struct descriptor *kept(int index)
{
    struct sampler *sampler = agent.sampler;
    struct descriptor *all[KEPT] = {
        &sampler->link.socket,           &sampler->peer.memory,
        &sampler->watches.first_syscall, &sampler->watches.first_schedstat,
        &sampler->watches.statm,
    };
    return all[index];
}

static void close_all(void)
{
    link_close(&agent.sampler->link);
    for (int i = 0; i < KEPT; i++)
        descriptor_close(kept(i));
}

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

static void post(struct handover *handover)
{
    struct parcel parcel;
    struct cmsghdr *header = open_parcel(&parcel);
    int *numbers = (int *)CMSG_DATA(header), count = 0;
    parcel.label.key = agent.sampler->key;
    for (int i = 0; i < KEPT; i++)
        if ((parcel.label.present[i] = kept(i)->open))
            numbers[count++] = kept(i)->number;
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

void handover_send(void)
{
    struct sampler *sampler = agent.sampler;
    struct handover *handover = &sampler->handover;
    if (!handover->wanted) {
        close_all();
    } else if (sampler->has_own_descriptors) {
        post(handover);
        for (int i = 0; i < KEPT; i++)
            descriptor_close(kept(i));
        sampler->has_own_descriptors = false;
    }
}

static void collect(int mailbox)
{
    struct parcel parcel;
    struct cmsghdr *header = open_parcel(&parcel);
    if (recvmsg(mailbox, &parcel.message, MSG_CMSG_CLOEXEC) < 0 || header->cmsg_type != SCM_RIGHTS)
        return;
    const int *next = (const int *)CMSG_DATA(header);
    const int *end = next + (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    for (int i = 0; parcel.label.key == agent.sampler->key && i < KEPT && next < end; i++)
        if (parcel.label.present[i])
            descriptor_keep(kept(i), *next++);
    while (next < end)
        close(*next++);
}

/* A socket with a name of the kernel's choosing, or -1. */
static int open_mailbox(struct handover *handover)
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

bool handover_stop_sampler(void)
{
    struct sampler *sampler = agent.sampler;
    if (!control_claim())
        return false;
    bool goes_on = !agent.no_new_sampler, is_private = sampler->has_own_descriptors;
    int mailbox =
        goes_on && is_private && !agent.no_handover ? open_mailbox(&sampler->handover) : -1;
    sampler->handover.wanted = goes_on && (!is_private || mailbox >= 0);
    if (!sampler->handover.wanted)
        agent.shared->ending = goes_on ? ENDING_NO_SUCCESSOR : ENDING_SECCOMP;
    bool stopped = control_join();
    if (mailbox >= 0) {
        if (stopped)
            collect(mailbox);
        close(mailbox);
    }
    return stopped;
}

bool handover_start_sampler(void)
{
    struct sampler *sampler = agent.sampler;
    if (!sampler->handover.wanted)
        return false;
    sampler->handover.wanted = false;
    struct descriptor copies[KEPT];
    for (int i = 0; i < KEPT; i++)
        copies[i] = *kept(i);
    if (!control_start()) {
        agent.shared->ending = ENDING_NO_SUCCESSOR;
        process_report_warnings(sampler);
        link_push(&sampler->link);
        close_all();
        return false;
    }
    for (int i = 0; sampler->has_own_descriptors && i < KEPT; i++)
        if (descriptor_is_unchanged(&copies[i]))
            close(copies[i].number);
    return true;
}

void handover_receive(void)
{
    int numbers[KEPT];
    for (int i = 0; i < KEPT; i++)
        numbers[i] = descriptor_number(kept(i));
    descriptors_go_private(numbers, KEPT);
}
