"""Every Python descendant joins the profile, from a launch and from a bare preload alike."""

import os
import subprocess

import pytest
from harness import Profile, about_megabytes, about_seconds, running

# The first process waits for its input to end, so that a viewer can attach while it lives.
LINGER = "\nimport sys\nif __name__ == '__main__': print('ready', flush=True); sys.stdin.read()\n"


@pytest.fixture(params=["launched", "preloaded"])
def tree(request, program, profile, python, pytop, agent, socket_path, tmp_path):
    """tree(text) runs a program one of the two ways, and gives its profile and its path."""

    def preloaded(script):
        env = {**os.environ, "LD_PRELOAD": agent, "PYTOP_SOCKET": str(socket_path)}
        output = tmp_path / "attached.json"
        attach = [pytop, "--headless", "-q", "--attach", socket_path, "--duration", "0.3"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with running([python, script], env=env, cwd=tmp_path, **pipes) as first:
            assert first.stdout.readline() == b"ready\n"
            subprocess.run([*attach, "-o", output], check=True, timeout=60)
            first.stdin.close()
            assert first.wait(60) == 0
        return Profile(output)

    def run_tree(text):
        script = program(text)
        script.write_text(script.read_text() + LINGER)
        return profile(python, script) if request.param == "launched" else preloaded(script), script

    return run_tree


def test_descendants_by_fork_exec_spawn_and_shell(tree):
    result, script = tree("""
        import os, subprocess, sys
        from burn import burn

        if sys.argv[1:] == ["exec"]:
            burn(0.2)  # @after_exec
            sys.exit()
        if sys.argv[1:] == ["spawn"]:
            burn(0.2)  # @spawned
            sys.exit()
        if sys.argv[1:] == ["shell"]:
            burn(0.2)  # @through_shell
            sys.exit()

        again = [sys.executable, __file__]
        if os.fork() == 0:
            if os.fork() == 0:
                burn(0.2)  # @grandchild
                os._exit(0)
            burn(0.2)  # @before_exec
            os.wait()
            os.execv(again[0], [*again, "exec"])
        os.posix_spawn(again[0], [*again, "spawn"], os.environ)
        subprocess.run(["sh", "-c", 'env true; "$@" shell; true', "sh", *again])
        os.wait()
        os.wait()
    """)
    for tag in ("grandchild", "before_exec", "after_exec", "spawned", "through_shell"):
        assert result.total("cpu_s", script, tag) == about_seconds(0.2), tag
    assert len({process["pid"] for process in result.processes}) == 5


def test_a_daemon_that_closes_everything_stays_in_the_profile(tree):
    result, script = tree("""
        import os
        from burn import burn

        os.mkfifo("done")
        if os.fork() == 0:
            os.setsid()
            if os.fork():
                os._exit(0)
            os.closerange(0, 65536)
            done = os.open("done", os.O_WRONLY)
            os.chdir("/")
            os.umask(0o777)
            burn(0.3)  # @daemon
            os._exit(0)
        os.wait()
        open("done").read()
    """)
    assert result.total("cpu_s", script, "daemon") == about_seconds(0.3)


def test_short_lived_workers_leave_their_time_and_volume(tree):
    result, script = tree("""
        import os
        from burn import burn

        for _ in range(4):
            if os.fork() == 0:
                block = bytearray(16 << 20)  # @block
                burn(0.2)  # @worker
                os._exit(0)
        for _ in range(4):
            os.wait()
    """)
    assert result.total("cpu_s", script, "worker") == about_seconds(0.8)
    assert result.total("alloc_bytes", script, "block") == about_megabytes(64)
    assert result.total("live_bytes", script, "block") == about_megabytes(0)
    first, *workers = result.processes
    assert [worker["ppid"] for worker in workers] == [first["pid"]] * 4


def test_a_forked_child_neither_counts_nor_frees_its_parents_memory(tree):
    result, script = tree("""
        import os, time
        from burn import burn

        burn(0.2)  # @before
        inherited = bytearray(64 << 20)  # @inherited
        for number in range(4):
            if os.fork() == 0:
                if number % 2:
                    del inherited
                time.sleep(0.25)
                os._exit(0)
        for _ in range(4):
            os.wait()
    """)
    for field in ("live_bytes", "peak_bytes", "alloc_bytes"):
        assert result.total(field, script, "inherited") == about_megabytes(64), field
    assert result.total("cpu_s", script, "before") == about_seconds(0.2)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing_pools(profile, program, python, method):
    script = program("""
        import multiprocessing, sys
        from burn import burn

        def task(number):
            burn(0.1)  # @task
            return number * 2

        if __name__ == "__main__":
            pool = multiprocessing.get_context(sys.argv[1]).Pool(2)
            print(pool.map(task, range(4)))
            pool.close()
            pool.join()
    """)
    result = profile(python, script, method)
    assert result.run.stdout == "[0, 2, 4, 6]\n"
    assert result.total("cpu_s", script, "task") == about_seconds(0.4)


def test_a_child_that_is_not_python_gains_no_thread_handler_or_descriptor(profile, run, python):
    look = "grep -E '^(Threads|SigCgt|SigBlk)' /proc/self/status; ls /proc/self/fd"
    command = [python, "-c", "import os, sys; os.system(sys.argv[1])", look]
    result = profile(*command)
    assert result.run.stdout == run(*command).stdout
    assert len(result.processes) == 1
