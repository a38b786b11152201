"""Which alerts get the few rows that there are: missing figures, then findings, then hints."""

import json

import pytest
from harness.outside import needs_ptrace

ONE_ROW, TWO_ROWS = (80, 20), (80, 24)

STALLING = """
    import asyncio, time

    async def main():
        print("ready", flush=True)
        while True:
            time.sleep(0.4)
            await asyncio.sleep(0.05)

    asyncio.run(main())
"""


def alerts(screen):
    return [line for line in screen.lines if line.startswith(" ! ")]


@pytest.mark.parametrize("size", [ONE_ROW, TWO_ROWS], ids=["one row", "two rows"])
def test_a_cut_comes_before_findings(terminal, pytop, root, tmp_path, size):
    (tmp_path / "cut.pytop").write_bytes(
        (root / "tests/fixtures/version-1.pytop").read_bytes()[:-1]
    )
    window = terminal(pytop, "--open", "cut.pytop", size=size)
    assert "the recording is cut short" in alerts(window.wait_for("quit"))[0]
    window.press("?")
    assert "leak at shop.py:17" in window.wait_for("Alerts")


def test_a_loss_goes_before_a_leak_and_a_hint_after(terminal, pytop, root, tmp_path):
    saved = json.loads((root / "tests/fixtures/version-1.json").read_text())
    warnings = [
        "GPU launches are not traced: libcupti is missing",
        "threads beyond the first 8192 are not profiled",
        "GPU% is an estimate: the process's use of the GPU",
        "on a kernel this old a signal could interrupt the program's calls, so none is used",
    ]
    saved["notices"] = [{"kind": "warning", "text": text} for text in warnings]
    saved["loop_blocks"] = []
    (tmp_path / "run.json").write_text(json.dumps(saved))
    loss, leak = alerts(terminal(pytop, "--open", "run.json", size=TWO_ROWS).wait_for("quit"))
    assert "threads beyond" in loss
    assert "leak at shop.py:17" in leak
    assert "+3 more in ?" in leak


@needs_ptrace
def test_the_hint_about_memory_does_not_hide_a_blocked_loop(
    terminal, pytop, python, program, spawn
):
    window = terminal(pytop, "-p", str(spawn(python, program(STALLING)).pid), size=ONE_ROW)
    window.wait_for(" ! event loop blocked at")
    window.press("?")
    window.wait_for("memory and copies need the agent")
