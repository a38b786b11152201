"""malloc, free and memcpy are not cancellation points, and leave errno alone when they succeed."""

from _support import churn, library

native = library("""
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

int rounds, errno_changes;

static void *work(void *unused)
{
    static char source[100000];
    pthread_cancel(pthread_self());
    for (; rounds < 20000; rounds++) {
        errno = EDOM;
        free(memcpy(malloc(sizeof source), source, sizeof source));
        for (volatile int n = 0; n < 2000; n++)
            ;
        errno_changes += *(volatile int *)&errno != EDOM;
    }
    pthread_testcancel();
    return 0;
}

int run(void)
{
    pthread_t thread;
    void *result;
    pthread_create(&thread, 0, work, 0);
    pthread_join(thread, &result);
    return result == PTHREAD_CANCELED ? rounds : -1;
}

int changes(void) { return errno_changes; }
""")
print("rounds before the cancellation:", native.run(), "errno changes:", native.changes())
churn(0.15)
