/* Lets C define and call C++ methods that return an object through a hidden pointer. C sees that
 * pointer as the first of up to six word-sized arguments, which is where x86-64 has it. AArch64 has
 * it in x8, so there a few instructions move the arguments along.
 *
 * HIDDEN_RESULT_ENTRY(entry, function) defines what C++ calls, for a function that is marked
 * HIDDEN_RESULT_TARGET and returns the pointer. hidden_result_call calls the other way.
 *
 * Context: anywhere. For one file to include. */
#pragma once

#include <stdint.h>

#define HIDDEN_RESULT_TARGET __attribute__((used, visibility("hidden")))

/* `hint 34` marks a branch target, for processors that check. */
#define HIDDEN_RESULT_STUB(name, code)                                                             \
    __asm__(".pushsection .text\n.balign 4\n.globl " #name "\n.hidden " #name "\n.type " #name     \
            ", %function\n" #name ":\n.cfi_startproc\nhint 34\n" code "\n.cfi_endproc\n"           \
            ".size " #name ", . - " #name "\n.popsection")

#if defined(__x86_64__)

#define HIDDEN_RESULT_ENTRY(entry, function)                                                       \
    static __typeof__(function)(entry) __attribute__((alias(#function)))

static inline void hidden_result_call(void *result, void *object, uintptr_t a, uintptr_t b,
                                      uintptr_t c, uintptr_t d, void *method)
{
    typedef void *call(void *, void *, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
    ((call *)method)(result, object, a, b, c, d);
}

#elif defined(__aarch64__)

#define HIDDEN_RESULT_ENTRY(entry, function)                                                       \
    HIDDEN_RESULT_STUB(entry, "mov x5, x4\nmov x4, x3\nmov x3, x2\nmov x2, x1\nmov x1, x0\n"       \
                              "mov x0, x8\nb " #function);                                         \
    __attribute__((visibility("hidden"))) void entry(void)

HIDDEN_RESULT_STUB(hidden_result_call, "mov x8, x0\nmov x0, x1\nmov x1, x2\nmov x2, x3\n"
                                       "mov x3, x4\nmov x4, x5\nmov x16, x6\nbr x16");
__attribute__((visibility("hidden"))) void hidden_result_call(void *result, void *object,
                                                              uintptr_t a, uintptr_t b, uintptr_t c,
                                                              uintptr_t d, void *method);

#else
#error "Say where this processor passes a hidden result pointer."
#endif
