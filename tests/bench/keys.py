"""Usage: keys.py PYTOP SCALE RECORDING... The CPU time that the screen takes to answer each key.

Every round opens the recording anew, so a view's first key pays for all that it sets up. SCALE is
the program that plays a live run of a million stacks.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import measure

ROUNDS = 5
QUIET_S = 0.05
# In the order in which they are pressed, with the whole run in view.
KEYS = {
    "Move down": b"j",
    "Next page": b"\x1b[6~",
    "Sort by memory": b"M",
    "Sort by CPU": b"P",
    "Drill down": b"\r",
    "Source": b"2",
    "Functions": b"3",
    "Flame": b"4",
    "Memory": b"5",
    "Processes": b"6",
    "Lines": b"1",
    "Labels": b"9",
    "Narrow to a label": b"\r",
    "Its lines": b"1",
    "Undo that": b"\x7f",
    "All code": b"a",
    "Reduce": b"r",
    "Step back": b"[",
}


def cpu_s_at_rest(pid: int) -> float:
    before = -1.0
    while (now := measure.process_cpu_s(pid)) != before:
        before = now
        time.sleep(QUIET_S)
    return now


def answer_times_ms(command: list[str], keys: dict[str, bytes]) -> list[float]:
    with measure.on_terminal(command, Path.cwd()) as (pid, keyboard):
        clocks = [cpu_s_at_rest(pid)]
        for name, key in keys.items():
            os.write(keyboard, key)
            time.sleep(QUIET_S)
            clocks.append(cpu_s_at_rest(pid))
            if clocks[-1] == clocks[-2]:
                sys.exit(f"The screen did not answer the key for {name}")
    return [1000 * (after - before) for before, after in zip(clocks, clocks[1:])]


def first_switch_ms(pytop: str, scale: str) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        collector = [scale, "live", "100000", "1000000", f"{folder}/socket"]
        with measure.started(collector, stdout=subprocess.PIPE) as process:
            assert process.stdout and process.stdout.readline()
            # With so long a delay, no refresh comes of itself.
            screen = [pytop, "--delay", "60", "--attach", collector[-1]]
            # It opens on the whole run, but before most of that has come.
            keys = {"Recent": b"w", "Whole run": b"w"}
            return [answer_times_ms(screen, keys)[1] for _ in range(ROUNDS)]


def main() -> None:
    pytop, scale, *recordings = sys.argv[1:]
    switch = measure.spread(first_switch_ms(pytop, scale), 1)
    print(f"A live screen's first switch to the whole run, at a million stacks: {switch} ms")
    rounds = [
        [answer_times_ms([pytop, "--open", path], KEYS) for path in recordings]
        for _ in range(ROUNDS)
    ]
    columns = [
        [Path(path).stem, *(measure.spread(times, 1) for times in zip(*runs))]
        for path, runs in zip(recordings, zip(*rounds))
    ]
    measure.print_table("CPU time for a key, ms", list(zip(["key", *KEYS], *columns)))


if __name__ == "__main__":
    main()
