/* Stands in for libcuda.so.1: it calls the injection library, and keeps the clock of a device with
 * one stream. */
#include "tests/gpu/driver.h"

#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"

/* Other calls take ids too. */
#define IDS_PER_JOB 7
#define LATENCY_NS 5000

void (*driver_tool)(const struct job *job, uint32_t correlation);
/* Close to wrapping around, so that every test crosses that. */
static atomic_uint next_id = -20 * IDS_PER_JOB;
static int device = -1;
static struct stat device_status;
static _Atomic uint64_t done_ns;

CUresult cuInit(unsigned flags)
{
    if (flags || (device = memfd_create("device", MFD_CLOEXEC)) < 0 ||
        fstat(device, &device_status) != 0)
        return CUDA_ERROR_INVALID_VALUE;
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = library ? dlsym(library, "InitializeInjection") : NULL;
    return !initialize || initialize() == 1 ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = getenv("STANDIN_OLD_DRIVER") ? 12090 : 13000;
    return CUDA_SUCCESS;
}

void driver_touch_device(void)
{
    struct stat status;
    if (device >= 0 && (fstat(device, &status) != 0 || status.st_ino != device_status.st_ino))
        abort();
}

uint64_t driver_queue(const struct job *job)
{
    uint64_t earliest_ns = job->start_ns ?: (uint64_t)clock_now() + LATENCY_NS;
    uint64_t before_ns = done_ns, start_ns;
    do
        start_ns = job->start_ns || earliest_ns > before_ns ? earliest_ns : before_ns;
    while (job->kind && !atomic_compare_exchange_weak(&done_ns, &before_ns,
                                                      start_ns + job->records * job->time_ns));
    return start_ns;
}

void driver_wait(const struct job *job)
{
    uint64_t until_ns = job->until_ns == UNTIL_DONE ? done_ns : job->until_ns;
    while (until_ns && (uint64_t)clock_now() < until_ns)
        continue;
}

void driver_run(const struct job *job)
{
    uint32_t correlation = atomic_fetch_add(&next_id, IDS_PER_JOB);
    if (driver_tool) {
        driver_tool(job, correlation);
        return;
    }
    driver_queue(job);
    driver_wait(job);
}

static void *run_job(void *job)
{
    driver_run(job);
    return NULL;
}

static void *run_callback(void *callback)
{
    ((void (*)(void))callback)();
    return NULL;
}

struct errand {
    void *(*run)(void *);
    void *argument;
    pthread_t caller;
};

static void *run_errand(void *context)
{
    const struct errand *errand = context;
    clockid_t clock;
    pthread_getcpuclockid(errand->caller, &clock);
    for (int64_t before = -1; before != clock_read(clock);) {
        before = clock_read(clock);
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
    }
    return errand->run(errand->argument);
}

/* As PyTorch's backward pass does, with either a job or a hook that is written in Python. The
 * thread starts work once the caller is asleep. */
void driver_run_elsewhere(struct job *job, void *callback)
{
    pthread_t thread;
    struct errand errand = {job ? run_job : run_callback, job ? job : callback, pthread_self()};
    if (pthread_create(&thread, NULL, run_errand, &errand) != 0)
        abort();
    pthread_join(thread, NULL);
}

/* The real driver spins, too, while it waits for a device. */
void driver_spin(double seconds)
{
    int64_t end_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) + (int64_t)(seconds * NS_PER_S);
    while (clock_read(CLOCK_THREAD_CPUTIME_ID) < end_ns)
        for (volatile int i = 0; i < 100000; i++) {
        }
}
