"""More code and more stacks than the agent's tables hold, as a service makes over weeks."""

import signal
import subprocess

import pytest
from harness import MB, Profile, about_megabytes, about_seconds, running, tagged_line

# The anonymous mapping that holds the agent's tables is the only one that is wiped on fork.
AGENT_BYTES = """
def agent_bytes():
    for line in open("/proc/self/smaps"):
        if line.startswith("Rss:"):
            resident = int(line.split()[1]) << 10
        if line.startswith("VmFlags:") and " wf" in line and resident > 1 << 20:
            return resident
"""


@pytest.fixture
def run_late(profile, program, python):
    """Runs some text, then a function that has not run before, which must be seen exactly."""

    def run(text):
        program(AGENT_BYTES, "sizes.py")
        script = program(f"""
            import mmap, sizes, time
            from burn import burn
            def late():
                burn(0.3)  # @late
                time.sleep(0.2)  # @sleep
                return bytearray(40 << 20)  # @kept
            {text.strip()}
            last = late()
            print(sizes.agent_bytes())
        """)
        result = profile(python, script)
        assert result.total("cpu_s", script, "late") == about_seconds(0.3)
        assert result.total("wait_sleep_s", script, "sleep") >= 0.15
        assert result.total("live_bytes", script, "kept") == about_megabytes(40)
        assert int(result.run.stdout) < 15 * MB
        assert result.total("alloc_bytes", "<frames omitted>") < 0.001 * result.total("alloc_bytes")
        return result, script

    return run


def test_names_that_have_come_and_gone_leave_their_room(run_late):
    result, script = run_late("""
            for n in range(20_000):
                rule = f"def rule_{n}(): mmap.mmap(-1, 4 << 20).close()\\nrule_{n}()"
                exec(compile(rule, f"<rule {n:0100}>", "exec"), {"mmap": mmap})  # @rule
                if n % 200 == 0: time.sleep(0.005)
    """)
    assert result.total("alloc_bytes", script, "rule") == pytest.approx(80_000 * MB, rel=0.02)


def test_more_live_code_than_the_registry_has_slots(run_late):
    result, script = run_late("""
            def rule(): mmap.mmap(-1, 4 << 20).close()  # @rule
            codes = [rule.__code__.replace(co_stacksize=9) for _ in range(70_000)]
            for n, rule.__code__ in enumerate(codes):
                rule()
                if n % 500 == 0: time.sleep(0.005)
    """)
    assert result.total("alloc_bytes", script, "rule") == pytest.approx(280_000 * MB, rel=0.02)


HOLDING = """
            def descend(turns, depth):
                if not depth:
                    return mmap.mmap(-1, 1 << 20)  # @leaf
                if turns & 1:
                    return descend(turns >> 1, depth - 1)
                return descend(turns >> 1, depth - 1)
            held = []
            for turns in range(6000):
                held.append(descend(turns, 50))
                if turns % 50 == 0: time.sleep(0.005)
            del held[:2000]
"""


def test_stacks_that_hold_memory_do_not_crowd_out_others(run_late):
    result, script = run_late(HOLDING)
    assert result.total("live_bytes", script, "leaf") == pytest.approx(4000 * MB, rel=0.02)


def test_nor_do_they_while_the_collector_is_stopped(program, pytop, python, tmp_path):
    script = program(f"""
            import mmap, sys, time
            from burn import burn
            def late():
                burn(0.3)  # @late
            print(flush=True); sys.stdin.readline()
            {HOLDING.strip()}
            late()  # @caller
            print(flush=True); sys.stdin.readline()
    """)
    output, folded = tmp_path / "out.json", tmp_path / "out.folded"
    words = [pytop, "--headless", "-q", "-o", output, "-o", folded, python, script]
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with running(words, text=True, bufsize=1, **pipes) as collector:
        for stop_or_go in signal.SIGSTOP, signal.SIGCONT:
            assert collector.stdout.readline()
            collector.send_signal(stop_or_go)
            collector.stdin.write("\n")
        assert collector.wait(60) == 0
    result = Profile(output)
    assert result.total("cpu_s", script, "late") == about_seconds(0.3)
    assert result.total("live_bytes", script, "leaf") == pytest.approx(4000 * MB, rel=0.02)
    late = [stack for stack in folded.read_text().splitlines() if "late" in stack.split("burn")[0]]
    assert late
    assert all(f":{tagged_line(script, 'caller')}" in stack.split(";")[0] for stack in late)
