"""Usage: starts.py COUNT, under pytop. Prints how long children take with and without the agent."""

import json
import os
import statistics
import sys
import time

CHILDREN = {"a Python child, ms": [sys.executable, "-c", ""], "another child, ms": ["true"]}
ENVIRONMENTS = {"plain": {**os.environ, "LD_PRELOAD": ""}, "pytop": dict(os.environ)}


def milliseconds(command: list[str], arm: str) -> float:
    start = time.monotonic()
    os.waitpid(os.posix_spawnp(command[0], command, ENVIRONMENTS[arm]), 0)
    return 1000 * (time.monotonic() - start)


figures: dict[str, dict[str, float]] = {arm: {} for arm in ENVIRONMENTS}
for name, child in CHILDREN.items():
    pairs = [[milliseconds(child, arm) for arm in figures] for _ in range(int(sys.argv[1]))]
    for arm, times in zip(figures, zip(*pairs)):
        figures[arm][name] = statistics.median(times)
print(json.dumps(figures))
