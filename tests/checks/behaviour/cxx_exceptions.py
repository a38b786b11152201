"""C++ exceptions, pthread_exit and cancellation unwind through every frame and run destructors."""

import threading

from _support import churn, library

native = library("""
#include <atomic>
#include <new>
#include <pthread.h>
#include <unistd.h>

static std::atomic<int> destroyed;

struct Guard {
    char *block = new char[50000];
    ~Guard() { delete[] block; destroyed++; }
};

static void descend(int depth)
{
    Guard guard;
    if (depth == 0)
        throw 7;
    descend(depth - 1);
}

extern "C" int throw_many()
{
    int caught = 0;
    for (int n = 0; n < 4000; n++) {
        try { descend(5); } catch (int value) { caught += value == 7; }
        try { delete[] new char[1UL << 60]; } catch (std::bad_alloc &) { caught++; }
    }
    return caught;
}

static void *leave(void *result) { Guard guard; pthread_exit(result); }
static void *linger(void *) { Guard guard; for (;;) pause(); }

extern "C" int end_threads()
{
    int right = 0;
    destroyed = 0;
    for (int n = 0; n < 100; n++) {
        pthread_t thread;
        void *result;
        pthread_create(&thread, 0, leave, &right);
        pthread_join(thread, &result);
        right += result == &right;
        pthread_create(&thread, 0, linger, 0);
        pthread_cancel(thread);
        pthread_join(thread, &result);
        right += result == PTHREAD_CANCELED;
    }
    return right + destroyed;
}
""", language="c++")

thread = threading.Thread(target=native.throw_many)
thread.start()
print("caught:", native.throw_many())
thread.join()
print("results and destructors:", native.end_threads())
churn(0.1)
