"""Threads with the smallest stacks, nearly used up, have no room to lend to a profiler."""

import threading

from _support import churn, library

native = library("""
#include <alloca.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static void spin(void)
{
    for (volatile long n = 0; n < 60000000; n++)
        ;
}

static void allocate(void)
{
    static char source[200000];
    for (int n = 0; n < 3000; n++)
        free(memcpy(malloc(sizeof source), source, sizeof source));
}

static void with_room(size_t room, void (*job)(void))
{
    pthread_attr_t attributes;
    void *bottom;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &bottom, &size);
    volatile char *used = alloca((char *)&size - (char *)bottom - room);
    used[0] = 1;
    job();
}

static void *work(void *result)
{
    with_room(1024, spin);
    with_room(4096, allocate);
    return result;
}

long run(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    void *result;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    if (pthread_create(&thread, &attributes, work, (void *)42))
        return -1;
    pthread_join(thread, &result);
    return (long)result;
}
""")
print("native thread:", native.run())

for size in range(32 << 10, 1 << 20, 16 << 10):
    try:
        threading.stack_size(size)
        break
    except ValueError:
        continue
thread = threading.Thread(target=lambda: print("python thread:", churn(0.2)))
thread.start()
thread.join()
