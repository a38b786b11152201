"""Holds pytop to CUDA events and PyTorch's own counts on a real GPU, and measures its slowdown.

It needs PyTorch. A check whose other packages are missing is skipped, and says so.
"""

import argparse
import importlib.util
import json
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOLERANCE_POINTS = 5
BYTES_TOLERANCE = 0.02
SLOWDOWN_TARGET = 1.05
PAIRS = 3
TURNS_S = 60
MB = 1 << 20


def run(name, *prefix):
    """What the program printed last."""
    ended = subprocess.run([*prefix, sys.executable, HERE / name], stdout=subprocess.PIPE)
    if ended.returncode:
        sys.exit(f"check-gpu: {name} ended with status {ended.returncode}")
    return json.loads(ended.stdout.splitlines()[-1])


class Profiled:
    """What a program printed, and pytop's profile of it."""

    def __init__(self, name, pytop):
        self.path = HERE / name
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "profile.json")
            self.printed = run(name, pytop, "--headless", "-q", "-o", output)
            self.json = json.loads(output.read_text())
        for notice in self.json["notices"]:
            print(f"      {name}: {notice['text']}")

    def total(self, field, tag=None):
        """Over the program's lines with that tag, or over all of its lines."""
        source = self.path.read_text().splitlines()
        return sum(
            row.get(field, 0)
            for row in self.json["lines"]
            if row["file"] == str(self.path)
            and tag in (None, source[row["line"] - 1].partition("# @")[2])
        )

    def check_seconds(self, field):
        truth = self.printed[field]
        whole = self.printed.get("elapsed_s") or sum(truth.values())
        for tag, expected in truth.items():
            got, wanted = 100 * self.total(field, tag) / whole, 100 * expected / whole
            agrees = abs(got - wanted) <= TOLERANCE_POINTS
            if field == "gpu_s":
                agrees = agrees and (got > 0) == (wanted > 0)
            yield agrees, f"{self.path.name}, {tag}: {field} {got:.1f}%, and {wanted:.1f}% in truth"

    def check_bytes(self, field, tag, expected):
        got = self.total(field, tag)
        text = f"{field} {got / MB:.0f} MB, and {expected / MB:.0f} MB by PyTorch"
        yield abs(got - expected) <= BYTES_TOLERANCE * expected, f"{tag or 'all lines'}: {text}"


def check_lines(name, pytop):
    yield from Profiled(name, pytop).check_seconds("gpu_s")


def check_idle(pytop):
    found = Profiled("idle.py", pytop)
    yield from found.check_seconds("gpu_idle_s")
    yield from found.check_seconds("gpu_wait_s")


def check_windows(pytop):
    found = Profiled("often.py", pytop)
    share = found.json.get("gpu_traced_share", 1)
    yield share < 1, f"often.py: {share:.0%} of the time is traced"
    yield from found.check_seconds("gpu_s")
    yield from found.check_seconds("gpu_idle_s")


def check_memory(pytop):
    found = Profiled("memory.py", pytop)
    for field, by_tag in found.printed.items():
        for tag, expected in by_tag.items():
            yield from found.check_bytes(field, tag or None, expected)


def check_loader(pytop):
    found = Profiled("loader.py", pytop)
    yield from found.check_bytes("gpu_live_bytes", "leak", found.printed["leaked_mb"] * MB)


def slowdown(name, ratio):
    return ratio <= SLOWDOWN_TARGET, f"{name}: slowdown {ratio:.3f}x, target {SLOWDOWN_TARGET}x"


def check_training(pytop):
    ratios = []
    for _ in range(PAIRS):
        plain, watched = run("training.py"), Profiled("training.py", pytop)
        ratios.append(watched.printed["elapsed_s"] / plain["elapsed_s"])
    forward, backward = watched.total("gpu_s", "forward"), watched.total("gpu_s", "backward")
    yield backward > forward > 0, f"backward line: {backward:.2f} s, forward {forward:.2f} s"
    yield slowdown("training.py", statistics.median(ratios))


def check_one_line(name, tag, pytop):
    found = Profiled(name, pytop)
    share = found.total("gpu_s", tag) / found.json["totals"]["gpu_s"]
    yield share > 0.9, f"{name}, {tag}: {share:.0%} of the GPU time"


def check_turns(pytop):
    contestant = f"pytop={shlex.quote(pytop)} --headless -q {{python}} {{script}}"
    command = [sys.executable, HERE / "turns.py", str(TURNS_S), contestant]
    table = subprocess.check_output(command, text=True)
    print(table, end="")
    ratios = dict(re.findall(r"(?m)^(\w+) +pytop +([\d.]+)x", table))
    for workload in ("launch", "encoder", "resnet", "generate"):
        yield slowdown(workload, float(ratios.get(workload, "inf")))


def check_own_profiler(pytop):
    events = Profiled("own_profiler.py", pytop).printed["events"]
    yield events > 0, f"torch.profiler under pytop: {events} GPU events"


# By name: the check, and the packages that it needs.
CHECKS = {
    "lines": (partial(check_lines, "lines.py"), ()),
    "modes": (partial(check_lines, "torch_modes.py"), ("triton",)),
    "cupy": (partial(check_lines, "cupy_lines.py"), ("cupy",)),
    "jax": (partial(check_lines, "jax_lines.py"), ("jax",)),
    "idle": (check_idle, ()),
    "windows": (check_windows, ()),
    "launches": (partial(check_one_line, "launches.py", "add"), ()),
    "generate": (partial(check_one_line, "generate.py", "generate"), ("transformers",)),
    "memory": (check_memory, ()),
    "loader": (check_loader, ("torchvision",)),
    "profiler": (check_own_profiler, ()),
    "training": (check_training, ()),
    "turns": (check_turns, ("torchvision", "transformers")),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pytop", required=True)
    parser.add_argument("--only", nargs="*", choices=CHECKS)
    options = parser.parse_args()
    try:
        import torch
    except ImportError:
        sys.exit(f"check-gpu: {sys.executable} has no PyTorch; set TORCH_PYTHON to one that has")
    if not torch.cuda.is_available():
        sys.exit("check-gpu: PyTorch sees no GPU; run this on a machine with an NVIDIA GPU")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    failures = 0
    for name in options.only or CHECKS:
        check, packages = CHECKS[name]
        if missing := [package for package in packages if not importlib.util.find_spec(package)]:
            print(f"skip  {name}: needs {', '.join(missing)}")
            continue
        for passed, text in check(options.pytop):
            print("ok   " if passed else "FAIL ", text, flush=True)
            failures += not passed
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
