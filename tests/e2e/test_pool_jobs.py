"""A pool's jobs go to the lines that wait for them, even those that end between two sweeps."""

import pytest

POOL = """
    #include <pthread.h>
    #include <semaphore.h>
    #include <time.h>

    static sem_t asked, done;
    static double wanted;

    static double cpu_s(void)
    {
        struct timespec now;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        return now.tv_sec + now.tv_nsec / 1e9;
    }

    static void *work(void *unused)
    {
        while (sem_wait(&asked) == 0) {
            for (double end = cpu_s() + wanted; cpu_s() < end;)
                for (volatile int i = 0; i < 10000; i++)
                    continue;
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

    void submit(int microseconds)
    {
        wanted = microseconds / 1e6;
        sem_post(&asked);
    }

    void run(int microseconds)
    {
        submit(microseconds);
        sem_wait(&done);
    }
"""
START = """
        import ctypes, random, sys, time

        pool = ctypes.CDLL("./pool.so")
        pool.start()
        random.seed(1)
"""


@pytest.fixture(autouse=True)
def pool(program, run):
    built = run("cc", "-shared", "-fPIC", "-pthread", program(POOL, "pool.c"), "-o", "pool.so")
    assert built.returncode == 0, built.stderr


def test_short_jobs_between_sleeps_are_on_their_own_lines(profile, program, python):
    program("def run(pool, microseconds): pool.run(microseconds)", "site-packages/engine.py")
    script = program(f"""{START}
        sys.path.append("site-packages")
        import engine

        short, long = ([random.randrange(most) for _ in range(250)] for most in (2000, 8000))
        for first, second in zip(short, long):
            time.sleep(0.01)  # @sleep
            engine.run(pool, first)  # @short
            engine.run(pool, second)  # @long
        print(sum(short) / 1e6, sum(long) / 1e6)
    """)
    result = profile("--rate", "250", python, script)
    short_s, long_s = map(float, result.run.stdout.split())
    assert result.total("cpu_s", script, "short") == pytest.approx(short_s, abs=0.1)
    assert result.total("cpu_s", script, "long") == pytest.approx(long_s, rel=0.12)
    assert result.total("cpu_s", "<native threads>") < 0.06


def test_a_call_that_once_waited_for_the_pool_and_now_sleeps_is_not_charged(
    profile, program, python
):
    script = program(f"""{START}
        def call(function, *arguments):
            function(*arguments)  # @call

        call(pool.run, 100_000)
        pool.submit(800_000)
        for _ in range(500):
            call(time.sleep, 0.002)
    """)
    assert profile(python, script).total("cpu_s", script, "call") == pytest.approx(0.1, abs=0.1)


def test_work_that_no_line_waits_for_is_on_none(profile, program, python):
    script = program(f"""{START}
        pool.run(200_000)  # @waits
        time.sleep(0.1)
        pool.submit(500_000)
        time.sleep(1.5)  # @sleep
    """)
    result = profile(python, script)
    assert result.total("cpu_s", script, "waits") == pytest.approx(0.2, abs=0.05)
    assert result.total("cpu_s", "<native threads>") > 0.4
    assert result.total("cpu_s", script, "sleep") < 0.05
