#include "sampler/thread/descriptors.h"

#include <sys/syscall.h>

#include "os/self.h"
#include "sampler/shared/real.h"
#include "sampler/thread/sampler.h"

#define CLOSE_AFTER_UNSHARING (1u << 1)
#define MAX_INHERITED 65536

struct kept {
    const int *numbers;
    size_t count;
};

/* The lowest from `first` on, or -1. */
static int next_kept(const struct kept *kept, int first)
{
    int next = -1;
    for (const int *number = kept->numbers; number < kept->numbers + kept->count; number++)
        if (*number >= first && (next < 0 || *number < next))
            next = *number;
    return next;
}

static bool unshare_and_close_ranges(const struct kept *kept)
{
    for (int first = 0, next;; first = next + 1) {
        next = next_kept(kept, first);
        if (next != first &&
            real.syscall(SYS_close_range, first, next < 0 ? ~0u : next - 1u, CLOSE_AFTER_UNSHARING))
            return false;
        if (next < 0)
            return true;
    }
}

static void close_unless_kept(void *kept, int number)
{
    if (next_kept(kept, number) != number)
        close(number);
}

/* Before Linux 5.9. A copy left open here would keep the program's pipes from ending. */
static bool unshare_and_close_each(struct kept *kept, pid_t tid)
{
    if (real.unshare(CLONE_FILES) != 0)
        return false;
    if (!os_each_descriptor(tid, close_unless_kept, kept))
        for (int number = descriptor_limit(MAX_INHERITED); number-- > 0;)
            close_unless_kept(kept, number);
    return true;
}

static struct descriptor *handed_over(struct sampler *sampler, int index)
{
    struct descriptor *all[HANDED_OVER] = {
        &sampler->link.socket,           &sampler->peer.memory,
        &sampler->watches.first_syscall, &sampler->watches.first_schedstat,
        &sampler->watches.statm,         &sampler->resident.page_map,
    };
    return all[index];
}

void descriptors_take_waiting(struct sampler *sampler)
{
    for (int i = 0; i < HANDED_OVER; i++)
        *handed_over(sampler, i) = sampler->shared->handover.waiting[i];
}

void descriptors_receive(struct sampler *sampler)
{
    int numbers[HANDED_OVER];
    descriptors_take_waiting(sampler);
    for (int i = 0; i < HANDED_OVER; i++)
        numbers[i] = descriptor_number(handed_over(sampler, i));
    struct kept kept = {numbers, HANDED_OVER};
    bool is_private = unshare_and_close_ranges(&kept) ||
                      (!sampler->process->avoid_unshare &&
                       unshare_and_close_each(&kept, sampler->shared->control.tid));
    for (int i = 0; i < HANDED_OVER; i++)
        handed_over(sampler, i)->is_private = is_private;
    sampler->shared->handover.is_private = is_private;
}

void descriptors_close_all(struct sampler *sampler)
{
    link_close(&sampler->link);
    for (int i = 0; i < HANDED_OVER; i++)
        descriptor_close(handed_over(sampler, i));
}

void descriptors_pass_on(struct sampler *sampler)
{
    struct handover *handover = &sampler->shared->handover;
    if (!handover->wanted) {
        descriptors_close_all(sampler);
        return;
    }
    for (int i = 0; i < HANDED_OVER; i++)
        handover->waiting[i] = *handed_over(sampler, i);
    if (!handover->is_private)
        return;
    handover_post(handover);
    for (int i = 0; i < HANDED_OVER; i++)
        descriptor_close(&handover->waiting[i]);
    handover->is_private = false;
}

bool descriptors_are_private(const struct sampler *sampler)
{
    return sampler->shared->handover.is_private;
}

void descriptors_keep(const struct sampler *sampler, struct descriptor *descriptor, int number)
{
    descriptor_keep(descriptor, number, descriptors_are_private(sampler));
}
