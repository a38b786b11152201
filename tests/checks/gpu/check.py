"""Holds pytop to CUDA events on a real GPU, and measures its slowdown. Needs PyTorch alone."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOLERANCE_POINTS = 5
SLOWDOWN_TARGET = 1.05
PAIRS = 3


def run(name, *prefix):
    """What the program printed last."""
    ended = subprocess.run([*prefix, sys.executable, HERE / name], stdout=subprocess.PIPE)
    if ended.returncode:
        sys.exit(f"check-gpu: {name} ended with status {ended.returncode}")
    return json.loads(ended.stdout.splitlines()[-1])


def profile(name, pytop):
    """What the program printed, and pytop's GPU seconds by the tag of each line."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "profile.json")
        printed = run(name, pytop, "--headless", "-q", "-o", output)
        found = json.loads(output.read_text())
    for notice in found["notices"]:
        print(f"      {name}: {notice['text']}")
    rows = {row["line"]: row for row in found["lines"] if row["file"] == str(HERE / name)}
    tags = [line.partition("# @")[2] for line in (HERE / name).read_text().splitlines()]
    return printed, {tag: rows.get(n, {}).get("gpu_s", 0) for n, tag in enumerate(tags, 1) if tag}


def check_lines(pytop):
    truth, measured = profile("lines.py", pytop)
    for tag, expected in truth["gpu_s"].items():
        got, wanted = (100 * value / truth["elapsed_s"] for value in (measured[tag], expected))
        agrees = got > 0 and abs(got - wanted) <= TOLERANCE_POINTS if wanted else got == 0
        yield agrees, f"{tag} line: {got:.1f}% by pytop, {wanted:.1f}% by CUDA events"


def check_training(pytop):
    ratios = []
    for _ in range(PAIRS):
        plain = run("training.py")
        watched, measured = profile("training.py", pytop)
        ratios.append(watched["elapsed_s"] / plain["elapsed_s"])
    forward, backward = measured["forward"], measured["backward"]
    yield backward > forward > 0, f"backward line: {backward:.2f} s, forward {forward:.2f} s"
    slowdown = statistics.median(ratios)
    yield slowdown <= SLOWDOWN_TARGET, f"slowdown: {slowdown:.3f}x, target {SLOWDOWN_TARGET}x"


def check_own_profiler(pytop):
    events = profile("own_profiler.py", pytop)[0]["events"]
    yield events > 0, f"torch.profiler under pytop: {events} GPU events"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pytop", required=True)
    pytop = parser.parse_args().pytop
    try:
        import torch
    except ImportError:
        sys.exit(f"check-gpu: {sys.executable} has no PyTorch; set TORCH_PYTHON to one that has")
    if not torch.cuda.is_available():
        sys.exit("check-gpu: PyTorch sees no GPU; run this on a machine with an NVIDIA GPU")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    failures = 0
    for check in (check_lines, check_training, check_own_profiler):
        for passed, text in check(pytop):
            print("ok   " if passed else "FAIL ", text, flush=True)
            failures += not passed
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
