/* The interface to the system, held to what libc says of this process. A port must pass these. */
#include <criterion/criterion.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/file.h"
#include "os/lists.h"
#include "os/memory.h"
#include "os/plain_io.h"
#include "os/self.h"

TestSuite(os, .timeout = 60);

static bool holds(const struct pids *pids, pid_t pid)
{
    for (size_t i = 0; i < pids->count; i++)
        if (pids->items[i] == pid)
            return true;
    return false;
}

Test(os, describes_this_process)
{
    struct os_stat stat;
    char name[PATH_MAX], directory[PATH_MAX];
    cr_assert_eq(pthread_setname_np(pthread_self(), "a) Z 1 (b"), 0);
    cr_assert_str_eq(os_name(getpid(), 0, name, sizeof name), "a) Z 1 (b");
    cr_assert(os_stat(getpid(), 0, &stat));
    cr_assert(stat.state == OS_RUNNING && stat.parent == getppid() && stat.resident_bytes > 0);
    os_place_name(OS_SELF, OS_DIRECTORY, name);
    cr_assert_str_eq(name, getcwd(directory, sizeof directory));
    cr_assert(os_process_is_ours(getpid()) && os_process_shares_ids(getpid()));
    cr_assert(!os_stat(0, 0, &stat) && !os_stat(-1, 0, &stat));
}

Test(os, follows_a_child_to_its_end)
{
    static char long_entry[5 * PATH_MAX];
    /* Every piece of it looks like the variable. */
    for (size_t i = 0; i + 2 < sizeof long_entry; i++)
        long_entry[i] = "B="[i % 2];
    long_entry[0] = 'A';
    char *words[] = {"sleep", "600", NULL}, *variables[] = {long_entry, "BB=1", "B=a b", NULL};
    char value[PATH_MAX];
    struct pids pids = {0};
    pid_t pid;
    cr_assert_eq(posix_spawnp(&pid, words[0], NULL, NULL, words, variables), 0);
    while (os_thread_state(pid, pid) != OS_SLEEPING)
        usleep(1000);
    os_list_processes(&pids);
    cr_expect(holds(&pids, pid) && os_live_thread(pid) == pid && os_process_runs(pid));
    cr_expect_eq(os_command(pid, 0, value, sizeof value), sizeof "sleep 600");
    cr_expect(os_process_variable(pid, "B", value) && strcmp(value, "a b") == 0);
    cr_expect(!os_process_variable(pid, "C", value));
    kill(pid, SIGKILL);
    waitid(P_PID, pid, &(siginfo_t){0}, WEXITED | WNOWAIT);
    cr_expect(os_thread_state(pid, pid) == OS_ENDED && !os_live_thread(pid));
    waitpid(pid, NULL, 0);
    cr_expect_eq(os_thread_state(pid, pid), OS_UNKNOWN);
    free(pids.items);
}

static void *pass_through(void *mutex)
{
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
    return NULL;
}

Test(os, sees_a_thread_wait_for_its_lock)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_t thread;
    clockid_t clock;
    struct pids tids = {0};
    struct os_wait wait;
    pthread_mutex_lock(&mutex);
    cr_assert(!pthread_create(&thread, NULL, pass_through, &mutex));
    os_list_threads(OS_SELF, os_thread_count(OS_SELF, -1) - 1, &tids);
    cr_assert_eq(tids.count, 1);
    pid_t tid = tids.items[0];
    do
        cr_assert(os_thread_wait(OS_SELF, tid, -1, &wait) && usleep(1000) == 0);
    while (wait.lock != (uintptr_t)&mutex);
    cr_assert_eq(wait.state, THREAD_WAIT_LOCK);
    cr_assert_eq(os_process_of_thread(tid), getpid());
    cr_assert(!pthread_getcpuclockid(thread, &clock));
    cr_assert_eq(os_thread_clock(tid, OS_CLOCK_PRECISE), clock);
    cr_assert(!clock_getcpuclockid(getpid(), &clock));
    cr_assert_eq(os_process_clock(getpid(), OS_CLOCK_PRECISE), clock);
    pthread_mutex_unlock(&mutex);
    pthread_join(thread, NULL);
    free(tids.items);
}

static void count_own_code(void *count, const struct os_mapping *mapping)
{
    uintptr_t here = (uintptr_t)holds;
    *(int *)count += mapping->is_code && here >= mapping->start && here < mapping->end;
}

Test(os, finds_this_code_among_the_mappings)
{
    int count = 0;
    struct os_modules modules;
    cr_assert(os_each_mapping(OS_SELF, count_own_code, &count) && count == 1);
    cr_assert(os_list_modules(getpid(), &modules));
    cr_assert(strstr(modules.items[0].path, "/unit-tests"));
    os_modules_free(&modules);
}

static void take_if_highest(void *highest, int fd)
{
    if (fd > *(int *)highest)
        *(int *)highest = fd;
}

Test(os, lists_and_reopens_descriptors)
{
    char path[OS_PATH_SIZE], magic[4];
    int highest = 0, place = open(os_place_path(OS_SELF, OS_EXECUTABLE, path), O_PATH);
    cr_assert_eq(dup2(place, 900), 900);
    cr_assert(os_each_descriptor(0, take_if_highest, &highest) && highest == 900);
    cr_assert_eq(os_plain_read(place, magic, sizeof magic, 0), -1);
    int fd = os_plain_reopen(place);
    cr_assert(os_plain_read(fd, magic, 3, 1) == 3 && memcmp(magic, "ELF", 3) == 0);
    os_plain_close(fd);
    cr_assert_eq(fcntl(fd, F_GETFD), -1);
}

Test(os, knows_paths_that_depend_on_who_opens_them)
{
    cr_assert_eq(os_path_kind("/dev/fd/3"), OS_PATH_DESCRIPTOR);
    cr_assert_eq(os_path_kind("/dev/stdin"), OS_PATH_OF_PROCESS);
    cr_assert_eq(os_path_kind("/dev/null"), OS_PATH_DEVICE);
    cr_assert_eq(os_path_kind("/dev/shm/job.py"), OS_PATH_ORDINARY);
    cr_assert_eq(os_path_kind("/process/job.py"), OS_PATH_ORDINARY);
}
