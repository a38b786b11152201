"""What a library's own thread allocates goes to the line that waits for it."""

from harness import about_megabytes

POOL = """
    #include <pthread.h>
    #include <semaphore.h>
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>

    static sem_t asked, done;
    static size_t size;
    void *block;

    static void *work(void *unused)
    {
        while (sem_wait(&asked) == 0) {
            block = memset(malloc(size), 1, size);
            usleep(200000);
            sem_post(&done);
        }
        return unused;
    }

    void start(void)
    {
        pthread_t thread;
        sem_init(&asked, 0, 0);
        sem_init(&done, 0, 0);
        pthread_create(&thread, NULL, work, NULL);
    }

    void fill(int megabytes)
    {
        size = (size_t)megabytes << 20;
        sem_post(&asked);
        sem_wait(&done);
    }
"""


def test_a_block_from_the_start_of_a_job_is_on_the_line_that_asked(profile, program, python, run):
    built = run("cc", "-shared", "-fPIC", "-pthread", program(POOL, "pool.c"), "-o", "pool.so")
    assert built.returncode == 0, built.stderr
    script = program("""
        import ctypes

        pool = ctypes.CDLL("./pool.so")
        fill = pool.fill
        pool.start()
        fill(20)  # @first
        fill(40)  # @second
        fill(60)  # @third
    """)
    result = profile(python, script)
    for tag, megabytes in {"first": 20, "second": 40, "third": 60}.items():
        for figure in ("live_bytes", "resident_bytes"):
            assert result.total(figure, script, tag) == about_megabytes(megabytes), (tag, figure)


def test_a_job_just_after_its_library_loads_is_on_the_line_that_asked(
    profile, program, python, run
):
    built = run("cc", "-shared", "-fPIC", "-pthread", program(POOL, "pool.c"), "-o", "pool.so")
    assert built.returncode == 0, built.stderr
    script = program("""
        import ctypes, shutil, threading

        # The more libraries there are, the more seldom the agent lists them.
        for copy in range(200):
            ctypes.CDLL(shutil.copy("pool.so", f"./idle{copy}.so"))
        for _ in range(30):
            threading.Event().wait(0.01)
        for copy in range(3):
            threading.Event().wait(0.05)
            pool = ctypes.CDLL(shutil.copy("pool.so", f"./busy{copy}.so"))
            pool.start()
            pool.fill(20)  # @job
    """)
    assert profile(python, script).total("live_bytes", script, "job") == about_megabytes(60)
