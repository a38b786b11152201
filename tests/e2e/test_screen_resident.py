"""Resident memory on the screen, at 80x24, for a mapping of which only a part is touched."""

import re
import subprocess
from pathlib import Path

import pytest

JOB = """\
import mmap, time

def load(megabytes):
    size = megabytes << 20
    pages = mmap.mmap(-1, 4 * size, mmap.MAP_PRIVATE); pages[:size:4096] = b"x" * (size // 4096)
    return pages

def main():
    kept = load(200)
    passing = load(100)
    time.sleep(0.5)
    passing.close()
    end = 2 * time.process_time() + 1  # Longer than the loads, however slow page faults are.
    while time.process_time() < end: pass
    return kept

kept = main()
print(open("/proc/self/status").read())
"""
TOUCH, SPIN = "job.py:5", "job.py:14"


@pytest.fixture(scope="module")
def job(pytop, python, tmp_path_factory):
    """The folder with the outputs, and the kernel's figures in MB."""
    folder = tmp_path_factory.mktemp("resident")
    (folder / "job.py").write_text(JOB)
    command = [pytop, "-q", "-orun.pytop", "-orun.json", python, "job.py"]
    status = subprocess.check_output(command, cwd=folder, text=True, timeout=120)
    return folder, {name: int(kb) / 1024 for name, kb in re.findall(r"(Vm\w+):\s+(\d+)", status)}


@pytest.fixture
def window(pytop, job, terminal):
    window = terminal(pytop, "--open", job[0] / "run.pytop", size=(80, 24))
    window.wait_for("quit")
    return window


def megabytes(screen, pattern):
    return float(re.search(pattern.replace("#", r" *([\d.]+)"), screen.text)[1])


def near(megabytes):
    return pytest.approx(megabytes, rel=0.1)


def first_row(screen):
    return screen.lines[screen.row("WHERE") + 1]


def test_the_first_screen_has_the_kernels_figures_and_the_large_line_on_top(job, window):
    screen, kernel = window.wait_for(SPIN), job[1]
    assert megabytes(screen, "Mem# MB") == near(kernel["VmRSS"])
    assert megabytes(screen, "peak# MB") == near(kernel["VmHWM"])
    edge = screen.line("WHERE").index("RES MB") + len("RES MB")
    assert TOUCH in first_row(screen) and int(first_row(screen)[edge - 6 : edge]) == near(200)
    window.press("P")
    assert SPIN in first_row(window.wait_for("by CPU▼"))
    window.press("M")
    assert TOUCH in first_row(window.wait_for("RES MB▼"))
    window.press("M")
    window.wait_for("NET MB▼")
    window.press("4", "M")
    assert megabytes(window.wait_for("By resident memory"), "memory:# MB") == near(200)


def test_the_memory_view_adds_up(window):
    window.press("5")
    screen = window.wait_for("unexplained")
    parts = re.findall(r"([=+-]) +([\d.]+) ([KM])B [a-z]", screen.text)
    amounts = [float(f"{sign}{n}".lstrip("=")) / (1024 if k == "K" else 1) for sign, n, k in parts]
    assert len(amounts) == 4 and amounts[0] == near(200)
    assert sum(amounts) == pytest.approx(megabytes(screen, "RSS# MB ="), abs=2)


def test_one_key_shows_the_peak_with_its_callers(window):
    window.press("p")
    screen = window.wait_for("AT PEAK")
    assert TOUCH in first_row(screen) and int(first_row(screen).split()[0]) == near(300)
    assert megabytes(screen, "#  +from job.py:9 main, from job.py:17") == near(200)
    assert megabytes(screen, "#  +from job.py:10 main, from job.py:17") == near(100)
    window.press("Enter")
    assert megabytes(window.wait_for("Called from"), "at the peak# MB") == near(300)


# Files that only this mount namespace sees, for both versions of cgroups. Nothing is enforced.
PRETEND_LIMIT = """
mount -t tmpfs none /sys/fs/cgroup
for group in $(cut -d: -f3 /proc/self/cgroup); do
    for folder in /sys/fs/cgroup$group /sys/fs/cgroup/memory$group; do
        mkdir -p $folder
        echo 0 | tee $folder/memory.current > $folder/memory.usage_in_bytes
        echo $((400 << 20)) | tee $folder/memory.max > $folder/memory.limit_in_bytes
    done
done
exec "$@"
"""


def test_the_header_says_when_growth_will_reach_the_limit(
    pytop, python, namespaces, program, terminal
):
    if "cgroup" not in Path("/proc/self/mountinfo").read_text():
        pytest.skip("no cgroup is mounted")
    script = program("""
        import time
        kept, start = [], time.monotonic()
        while len(kept) < 300:
            kept.append(b"x" * (1 << 20))
            time.sleep(max(0, start + len(kept) / 10 - time.monotonic()))
    """)
    words = *namespaces, "sh", "-ec", PRETEND_LIMIT, "sh", pytop, python, script
    screen = terminal(*words, size=(80, 24)).wait_for(re.compile(r"limit 400 MB in ~\d+ s"))
    left = (400 - megabytes(screen, "Mem# MB")) / 10
    assert megabytes(screen, "in ~# s") == pytest.approx(left, rel=0.25)


def test_a_file_without_the_figures_shows_dashes_and_help_says_why(pytop, root, job, terminal, run):
    old = root / "tests/fixtures/version-1.json"
    window = terminal(pytop, "--open", old, size=(160, 80))
    screen = window.wait_for("RES MB")
    assert first_row(screen)[screen.line("WHERE").index("RES MB") + 5] == "-"
    window.press("?", "G")
    window.wait_for("gVisor")
    compared = run(pytop, "--diff", old, job[0] / "run.json").stdout
    assert re.search(r"RSS +- +\d+ MB\n", compared)
