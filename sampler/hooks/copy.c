/* memcpy and memmove. Both go to memmove, as programs linked before glibc 2.14 expect. */
#include "sampler/hooks/real.h"
#include "sampler/memory/sample.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's own names. */
void __chk_fail(void) __attribute__((noreturn));

static SLOW_PATH void *sampled_copy(void *to, const void *from, size_t size)
{
    sample_copy(size);
    return real.memmove(to, from, size);
}

static inline void *copy(void *to, const void *from, size_t size)
{
    return LIKELY(countdown_allows(&local.copies, size)) ? real.memmove(to, from, size)
                                                         : sampled_copy(to, from, size);
}

EXPORT void *memcpy(void *to, const void *from, size_t size)
{
    return copy(to, from, size);
}

EXPORT void *memmove(void *to, const void *from, size_t size)
{
    return copy(to, from, size);
}

EXPORT void *__memmove_chk(void *to, const void *from, size_t size, size_t room)
{
    if (room < size)
        __chk_fail();
    return copy(to, from, size);
}

EXPORT void *__memcpy_chk(void *to, const void *from, size_t size, size_t room)
    __attribute__((alias("__memmove_chk")));
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
