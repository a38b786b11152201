"""Taking dumps of programs that say when they are in place."""

import json

import pytest

from harness.processes import wait_until

# `start` runs each function on a thread of its name. `meet` holds a thread until another has come.
PREAMBLE = """\
import threading, time
threads = {}
meet = threading.Barrier(2).wait
def start(*works):
    for work in works:
        threads[work.__name__] = threading.Thread(target=work, name=work.__name__, daemon=True)
    for work in works:
        threads[work.__name__].start()
def stay():
    print("ready", flush=True)
    time.sleep(600)
"""


class Dump:
    """The first process of a JSON dump."""

    def __init__(self, text):
        self.json = json.loads(text)
        self.process = self.json["processes"][0]
        self.threads = {thread["name"]: thread for thread in self.process["threads"]}
        self.tasks = {task["name"]: task for task in self.process["tasks"]}

    def __repr__(self):
        return json.dumps(self.process, indent=1)

    def rings(self):
        """Each deadlock as a set of names."""
        names = {thread["tid"]: name for name, thread in self.threads.items()}
        return sorted(({names[tid] for tid in ring} for ring in self.process["deadlocks"]), key=min)

    def waits(self, name, words):
        return words in self.threads.get(name, {}).get("waits_for", "")


@pytest.fixture
def dump(pytop, run):
    """dump(*options, until=...) gives the first Dump of which `until` holds."""

    def take(*words, until=lambda _: True):
        taken = []

        def fitting():
            done = run(pytop, "--dump", "--format", "json", *map(str, words))
            assert done.returncode == 0, done.stderr
            taken[:] = [Dump(done.stdout)]
            return until(taken[0])

        try:
            wait_until(fitting, "the threads to be in place")
        except AssertionError as error:
            raise AssertionError(f"{error}; the last dump: {taken}") from None
        return taken[0]

    return take


@pytest.fixture
def hang(program, python, spawn):
    """hang(text, *launcher) runs the text with PREAMBLE's names, and gives the process and path."""

    def start(text, *launcher):
        program(PREAMBLE, name="stage.py")
        path = program(text)
        path.write_text("from stage import *\n" + path.read_text())
        return spawn(*launcher, python, path), path

    return start
