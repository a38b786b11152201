/* memcpy and memmove. Both go to memmove, as programs linked before glibc 2.14 expect. */
#include "sampler/hooks/global.h"
#include "sampler/hooks/table.h"
#include "sampler/program/memory/sample.h"

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's own name. */
void __chk_fail(void) __attribute__((noreturn));

static SLOW_PATH void *sampled_copy(void *to, const void *from, size_t size)
{
    sample_copy(&agent, size);
    return real.memmove(to, from, size);
}

/* For sizes from one to two of `type`. Both ends are read first, so the areas may overlap. */
#define COPY_ENDS(type)                                                                            \
    do {                                                                                           \
        typedef __typeof__(type) __attribute__((aligned(1), may_alias)) loose;                     \
        size_t last = size - sizeof(type);                                                         \
        type head = *(const loose *)from, tail = *(const loose *)((const char *)from + last);      \
        *(loose *)to = head;                                                                       \
        *(loose *)((char *)to + last) = tail;                                                      \
    } while (0)

typedef uint8_t sixteen_bytes __attribute__((vector_size(16)));

/* Most copies are tiny, and take less time than a second jump to libc would. */
__attribute__((always_inline)) static inline void *copy(void *to, const void *from, size_t size)
{
    if (!LIKELY(countdown_allows(&local.copies, size)))
        return sampled_copy(to, from, size);
    if (size > 2 * sizeof(sixteen_bytes))
        return real.memmove(to, from, size);
    if (size >= sizeof(sixteen_bytes))
        COPY_ENDS(sixteen_bytes);
    else if (size >= sizeof(uint64_t))
        COPY_ENDS(uint64_t);
    else if (size >= sizeof(uint32_t))
        COPY_ENDS(uint32_t);
    else if (size >= sizeof(uint16_t))
        COPY_ENDS(uint16_t);
    else if (size)
        COPY_ENDS(uint8_t);
    return to;
}

void *hook_memcpy(void *to, const void *from, size_t size)
{
    return copy(to, from, size);
}

void *hook_memmove(void *to, const void *from, size_t size)
{
    return copy(to, from, size);
}

void *hook_memmove_chk(void *to, const void *from, size_t size, size_t room)
{
    if (room < size)
        __chk_fail();
    return copy(to, from, size);
}

COPY_HOOKS(EXPORT_HOOK)
