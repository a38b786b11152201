"""What the agent adds to a launch and to one of PyTorch's blocks, on the stand-in driver."""

import argparse
import os
import statistics
import subprocess
from pathlib import Path

DEPTH = 30
ROUNDS = 9

# The first 25,000 launches are always traced, and by the last loop it is only windows that are.
PROGRAM = f"""
import time
from fake_cuda import *
torch, kernel, run = Allocator(), job(1e-7), driver.driver_run
block = torch.library.allocator_block
start()

def timed(depth, count, is_launch):
    if depth > 2:
        return timed(depth - 1, count, is_launch)
    began = time.thread_time_ns()
    for _ in range(count):
        if is_launch:
            run(kernel)
        else:
            block(4096, 512, 0, 1), block(4096, -512, 0, 1)
    return (time.thread_time_ns() - began) / count

print(timed({DEPTH}, 20_000, True), timed({DEPTH}, 100_000, False))
timed({DEPTH}, 500_000, True)
print(timed({DEPTH}, 3_000_000, True))
"""
ROWS = ("A traced launch", "A block and its free", "A launch, on average, in windows")


def run(pytop: Path, python: str, *options: str) -> list[float]:
    standins = pytop.resolve().with_name("standins")
    environment = {
        **os.environ,
        "LD_LIBRARY_PATH": ":".join(str(standins / name) for name in ("driver", "cupti", "torch")),
        "PYTHONPATH": str(Path(__file__).resolve().parent.parent / "e2e/gpu"),
        "PYTOP_EXPECT_GPU": "1",
    }
    command = [str(pytop), "--headless", "-q", *options, python, "-B", "-c", PROGRAM]
    return [float(word) for word in subprocess.check_output(command, env=environment).split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pytop", type=Path, required=True)
    parser.add_argument("--python", required=True)
    options = parser.parse_args()
    pairs = [
        (run(options.pytop, options.python), run(options.pytop, options.python, "--no-gpu"))
        for _ in range(ROUNDS)
    ]
    print(options.python)
    for index, name in enumerate(ROWS):
        added = sorted((on[index] - off[index]) / 1000 for on, off in pairs)
        print(f"  {name}: {statistics.median(added):.2f} µs ({added[0]:.2f} to {added[-1]:.2f})")


if __name__ == "__main__":
    main()
