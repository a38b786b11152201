#include "sampler/program/stack/spare_stack.h"

#include "sampler/program/core/local.h"
#include "sampler/shared/real.h"

static struct spare_stack *map_above_guard(void)
{
    size_t guard = getpagesize(), size = guard + sizeof(struct spare_stack);
    /* Another library's mmap may not be safe in a signal handler. */
    uint8_t *area = (uint8_t *)real.syscall(
        SYS_mmap, 0L, size, (long)(PROT_READ | PROT_WRITE),
        (long)(MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE), -1L, 0L);
    if (area == MAP_FAILED)
        return NULL;
    mprotect(area, guard, PROT_NONE);
    return (struct spare_stack *)(area + guard);
}

static void install(void)
{
    real.sigaltstack(&(stack_t){.ss_sp = local.spare, .ss_size = SIGNAL_STACK_SIZE}, NULL);
}

void spare_stack_enter(struct spare_stack **kept)
{
    /* The thread that returns from fork has one already. */
    if (!local.spare)
        local.spare = *kept ? *kept : map_above_guard();
    *kept = local.spare;
    stack_t current;
    if (local.spare && real.sigaltstack(NULL, &current) == 0 && current.ss_flags & SS_DISABLE)
        install();
}

/* The return from a handler puts back the signal stack that its context names. */
void spare_stack_enter_in_handler(struct spare_stack **kept, ucontext_t *context)
{
    local.spare = *kept = *kept ? *kept : map_above_guard();
    if (local.spare && !context->uc_stack.ss_size)
        context->uc_stack = (stack_t){.ss_sp = local.spare, .ss_size = SIGNAL_STACK_SIZE};
}

void spare_stack_leave(void)
{
    stack_t current;
    if (local.spare && real.sigaltstack(NULL, &current) == 0 && current.ss_sp == local.spare)
        real.sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    local.spare = NULL;
}

int spare_stack_exchange(const stack_t *wanted, stack_t *previous)
{
    int result = real.sigaltstack(wanted, previous);
    if (result != 0 || !local.spare)
        return result;
    if (wanted && wanted->ss_flags & SS_DISABLE)
        install();
    if (previous && previous->ss_sp == local.spare)
        *previous = (stack_t){.ss_flags = SS_DISABLE};
    return result;
}
