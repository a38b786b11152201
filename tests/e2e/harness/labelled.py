"""Profiling a program that times its own labels, with the agent or with -p."""

import json

import pytest

from harness.outside import needs_ptrace
from harness.profile import total

# The program calls ready() once it has warmed up. Last, it prints its figures as JSON.
PRELUDE = """
import json, sys, time
from burn import burn

def off_cpu():
    return time.perf_counter() - time.thread_time()

def ready():
    print(flush=True)
    sys.stdin.readline()
"""


def seconds(label, *fields):
    """The sum of some of a label's fields, among which may be `cpu_s`."""
    return sum(total([label], field) for field in fields)


@pytest.fixture(params=["agent", pytest.param("outside", marks=needs_ptrace)])
def labelled(request, profile, program, spawn, watch):
    """labelled(python, text) gives the profile of PRELUDE and text, and what that printed."""

    def run_program(python, text):
        script = program(text)
        script = program(PRELUDE + script.read_text())
        if request.param == "agent":
            result = profile(python, script)
            return result, json.loads(result.run.stdout.splitlines()[-1])
        process = spawn(python, script)
        watcher = watch(process.pid)
        output = process.communicate("\n")[0]
        assert process.returncode == 0
        return watcher.end(), json.loads(output.splitlines()[-1])

    return run_program
