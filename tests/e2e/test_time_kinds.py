"""Waiting is split by its cause, and garbage collection is shown as such."""

from harness import about_seconds


def test_each_wait_is_named_by_its_cause(profile, program, python):
    script = program("""
        import os, select, threading, time

        reader, writer = os.pipe()
        lock = threading.Lock()
        lock.acquire()

        def sleep():
            time.sleep(0.8)  # @sleep

        def read():
            os.read(reader, 1)  # @read

        def poll():
            select.select([reader], [], [])  # @poll

        def acquire():
            lock.acquire()  # @lock

        threads = [threading.Thread(target=job) for job in (sleep, read, poll, acquire)]
        for thread in threads:
            thread.start()
        threads[0].join()
        os.write(writer, b"xx")
        lock.release()
    """)
    result = profile(python, script)
    causes = {"sleep": "sleep", "read": "io", "poll": "io", "lock": "lock"}
    for tag, cause in causes.items():
        assert result.total("wait_s", script, tag) > 0.7, tag
        named = result.total(f"wait_{cause}_s", script, tag)
        assert named > 0.8 * result.total("wait_s", script, tag), tag
        assert result.total("cpu_s", script, tag) == about_seconds(0), tag


def test_a_thread_shut_out_by_another_waits_for_the_gil(profile, program, python):
    script = program("""
        import ctypes, threading, time

        holding_the_gil = ctypes.PyDLL(None)

        def wake():
            time.sleep(0.1)  # @shut_out

        thread = threading.Thread(target=wake)
        thread.start()
        holding_the_gil.usleep(900_000)
    """)
    result = profile(python, script, env={"PYTHON_GIL": "1"})
    assert result.total("wait_gil_s", script, "shut_out") > 0.6
    assert result.total("wait_lock_s", script, "shut_out") < 0.1


def test_sharing_a_core_is_runnable_not_blocked(profile, program, python):
    script = program("""
        import os, time
        from burn import burn

        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        if os.fork() == 0:
            burn(0.6)
            os._exit(0)
        start = time.monotonic()
        burn(0.6)  # @crowded
        print(time.monotonic() - start - 0.6)
        os.wait()
    """)
    result = profile(python, script)
    waited = float(result.run.stdout)
    assert result.total("cpu_s", script, "crowded") == about_seconds(0.6)
    assert result.total("wait_s", script, "crowded") == about_seconds(waited)
    assert result.total("wait_runnable_s", script, "crowded") > 0.8 * waited


def test_garbage_collection_is_shown_on_the_line_that_set_it_off(profile, program, python):
    script = program("""
        import gc, time
        from burn import burn

        gc.disable()
        graph = [[n] for n in range(400_000)]
        start = time.thread_time()
        while time.thread_time() - start < 0.7:
            gc.collect()  # @collect
        print(time.thread_time() - start)
        burn(0.3)  # @work
    """)
    result = profile(python, script)
    assert result.total("gc_s", script, "collect") == about_seconds(float(result.run.stdout))
    assert result.total("gc_s", script, "work") == 0
