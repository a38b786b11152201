"""How long --dump takes, and how long it takes to open a simulated day's recordings."""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

THREADS = """
import threading, time
def descend(depth): descend(depth - 1) if depth else threading.Event().wait()
for number in range(1000):
    threading.Thread(target=descend, args=[10 + number % 20], daemon=True).start()
print(flush=True)
time.sleep(600)
"""
RUNS = 5


def measure(title: str, *command: object) -> None:
    seconds = []
    for _ in range(RUNS):
        start = time.perf_counter()
        subprocess.run([*map(str, command)], stdout=subprocess.DEVNULL, check=True)
        seconds.append(time.perf_counter() - start)
    print(f"{title}: {statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})")


def measure_dumps(pytop: Path, launcher: list[str]) -> None:
    command = [*launcher, sys.executable, "-c", THREADS]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as program:
        assert program.stdout
        program.stdout.readline()
        time.sleep(2)
        how = "with the agent" if launcher else "from outside"
        try:
            measure(f"1,000 threads, {how}", pytop, "-p", program.pid, "--dump")
            measure("  with locals", pytop, "-p", program.pid, "--dump", "--locals")
        finally:
            program.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pytop", type=Path)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    measure_dumps(args.pytop, [])
    measure_dumps(args.pytop, [str(args.pytop), "-q"])
    sizes = [path.stat().st_size for path in args.folder.iterdir()]
    print(f"the day: {len(sizes)} files, {sum(sizes) / 2**20:.0f} MB")
    for hour in (3, 13, 23):
        start = hour * 3600 + 50 * 60
        words = ["--open", args.folder, "--from", start, "--to", start + 60]
        measure(f"  a minute of hour {hour}", args.pytop, *words)
    measure("  all of it", args.pytop, "--open", args.folder)


if __name__ == "__main__":
    main()
