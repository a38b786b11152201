"""Usage: starts.py COUNT. Prints the median milliseconds to run an empty Python, then `true`."""

import os
import statistics
import sys
import time


def milliseconds(command: list[str]) -> float:
    start = time.monotonic()
    os.waitpid(os.posix_spawnp(command[0], command, os.environ), 0)
    return 1000 * (time.monotonic() - start)


for child in ([sys.executable, "-c", ""], ["true"]):
    print(statistics.median(milliseconds(child) for _ in range(int(sys.argv[1]))))
