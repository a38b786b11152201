"""Code objects that are too large to copy. `make test-matrix` runs this on every version."""

import pytest
from harness import about_seconds
from harness.outside import needs_ptrace

ROWS = "".join(
    f"    try: d[{n}] = dict(a={n}, b=str({n})) if {n} % 2 else None\n    except KeyError: pass\n"
    if n % 100 == 0
    else f"    d[{n}] = dict(a={n}, b=str({n}))\n"
    for n in range(6000)
)
# All in a loop and a `with`, so that the calls at the end have values beneath them on the stack.
LONG_MODULE = f"""\
import contextlib, sys, time
d, numbers = {{}}, [n * 7919 % 100_003 for n in range(50_000)]
for turn in range(1):
  with contextlib.nullcontext():
{ROWS}\
    print(flush=True); sys.stdin.readline()  # @ready
    end = time.thread_time() + 0.4
    while time.thread_time() < end:
        for n in range(20_000): n *= 3  # @python
    end = time.thread_time() + 0.4
    while time.thread_time() < end:
        max(numbers)  # @native
kept = bytearray(30 << 20)  # @kept
"""


def test_the_last_lines_of_a_long_module_have_their_own_costs(profile, program, python):
    module = program(LONG_MODULE, "long_module.py")
    result = profile(python, program("import long_module"))
    assert result.total("python_s", module, "python") == about_seconds(0.4)
    assert result.total("native_s", module, "native") == about_seconds(0.4)
    # The import frees the module's code just after this line.
    assert result.total("alloc_bytes", module, "kept") == pytest.approx(30 << 20, rel=0.05)
    assert [row["source"] for row in result.rows(module, "native")] == ["max(numbers)  # @native"]


@needs_ptrace
def test_from_outside_too(spawn, watch, program, python):
    module = program(LONG_MODULE)
    target = spawn(python, module)
    watcher = watch(target.pid)
    watcher.until(lambda profile: profile.total("wait_s", module, "ready"), "the wait for input")
    target.communicate("\n")
    result = watcher.end()
    assert result.total("python_s", module, "python") == pytest.approx(0.4, abs=0.1)
    assert result.total("native_s", module, "native") == pytest.approx(0.4, abs=0.1)


def test_every_part_of_a_long_function_agrees_with_the_interpreter(profile, program, python):
    body = "".join(
        f"    kept.append(bytearray({(2 << 20) + n}))\n" if n % 97 == 0 else "    x = str([x][0])\n"
        for n in range(8000)
    )
    script = program(f"def fill(kept, x):\n{body}fill([], '')\n")
    result = profile(python, script)
    allocating = {row["line"] for row in result.rows(script) if row["alloc_bytes"] >= 2 << 20}
    assert allocating == {n + 2 for n in range(0, 8000, 97)}
