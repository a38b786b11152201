/* A system call that does not go through libc's `syscall`, which in the agent is a hook. */
#pragma once

#include <errno.h>
#include <sys/syscall.h>

#define DIRECT_CALL_MAX_ERRNO 4095

/* Returns -1 and sets errno on failure. */
static inline long direct_call(long number, long first, long second, long third, long fourth)
{
#ifdef __x86_64__
    long result;
    register long r10 __asm__("r10") = fourth;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third, x3 __asm__("x3") = fourth;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    long result = x0;
#endif
    if (result >= 0 || result < -DIRECT_CALL_MAX_ERRNO)
        return result;
    errno = (int)-result;
    return -1;
}
