"""Drives a real terminal: one tmux window on a server of its own."""

import os
import re
import shlex
import subprocess
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Optional

from harness.processes import PATIENCE_S, descendants, kill_group, wait_until

ESCAPE = re.compile(r"(\x1b\[[\d;:]*m|[\x0e\x0f])")
FLAGS = {1: "bold", 2: "dim", 4: "underline", 7: "reverse"}
FLAGS_OFF = {22: ("bold", "dim"), 24: ("underline",), 27: ("reverse",)}
REDS = {1, 9, 88, 124, 160, 167, 196, 203}  # in the 256-colour palette
SELECTION = {7, 189}
CONFIG = """
set -g status off
set -g remain-on-exit on
set -g escape-time 0
set -g default-terminal tmux-256color
"""


@dataclass(frozen=True)
class Cell:
    """A character and its looks. A colour is a palette index, or None for the default."""

    char: str = " "
    fg: Optional[int] = None
    bg: Optional[int] = None
    bold: bool = False
    dim: bool = False
    underline: bool = False
    reverse: bool = False

    @property
    def red(self):
        return self.fg in REDS


def restyle(pen, sequence):
    """Apply one SGR escape sequence."""
    codes = iter(int(code.partition(":")[0] or 0) for code in sequence[2:-1].split(";"))
    for code in codes:
        layer = "bg" if code // 10 in (4, 10) else "fg"
        if code == 0:
            pen = Cell()
        elif code in FLAGS:
            pen = replace(pen, **{FLAGS[code]: True})
        elif code in FLAGS_OFF:
            pen = replace(pen, **dict.fromkeys(FLAGS_OFF[code], False))
        elif code in (38, 48):
            assert next(codes) == 5, "only palette colours are understood"
            pen = replace(pen, **{layer: next(codes)})
        elif code in (39, 49):
            pen = replace(pen, **{layer: None})
        elif code >= 30:
            pen = replace(pen, **{layer: code % 10 + (8 if code >= 90 else 0)})
    return pen


class Screen:
    """One moment of the terminal: `lines` of text, and the matching rows of `cells`."""

    def __init__(self, captured):
        self.cells = []
        pen = Cell()
        for line in captured.removesuffix("\n").split("\n"):
            row = []
            for piece in ESCAPE.split(line):
                if piece.startswith("\x1b"):
                    pen = restyle(pen, piece)
                elif not ESCAPE.fullmatch(piece):
                    row += [replace(pen, char=char) for char in piece]
            self.cells.append(row)
        self.lines = ["".join(cell.char for cell in row).rstrip() for row in self.cells]
        self.text = "\n".join(self.lines)

    def __contains__(self, text):
        return text in self.text

    def __repr__(self):
        return f"\n{self.text}\n"

    def line(self, text):
        """The first line that contains `text`."""
        return self.lines[self.row(text)]

    def row(self, text):
        assert text in self, f"{text!r} is not on the screen:{self}"
        return next(index for index, line in enumerate(self.lines) if text in line)

    def cells_of(self, text):
        """The cells of the first place that shows `text`."""
        row = self.row(text)
        start = self.lines[row].index(text)
        return self.cells[row][start : start + len(text)]

    def selected(self):
        """The line under pytop's selection bar, or "" without one."""
        for line, row in zip(self.lines, self.cells):
            if row and (row[0].bg in SELECTION or row[0].reverse):
                return line
        return ""

    def is_hot(self, text):
        """Whether `text` is shown, and in bold red."""
        if text not in self:
            return False
        return all(cell.red and cell.bold for cell in self.cells_of(text) if cell.char != " ")


class Terminal:
    """Runs `command` (a list of words) in a terminal of the given size."""

    def __init__(self, command, size=(120, 40), env=None, cwd=None):
        # Not under pytest's tmp_path, which can be too long for a socket.
        self._folder = tempfile.TemporaryDirectory(prefix="pytop-tmux-")
        config = Path(self._folder.name, "tmux.conf")
        config.write_text(CONFIG)
        self._tmux = ["tmux", "-u", "-f", str(config), "-S", f"{self._folder.name}/socket"]
        settings = [f"{name}={value}" for name, value in (env or {}).items()]
        # pytest loads readline, which exports a size that would override the terminal's.
        unset = ["-u", "COLUMNS", "-u", "LINES", "-u", "NO_COLOR"]
        words = ["env", *unset, "LC_ALL=C.UTF-8", *settings, *map(os.fspath, command)]
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", cwd or os.getcwd(),
                  "exec " + shlex.join(words))  # fmt: skip
        self.pid = int(self.query("pane_pid"))

    def tmux(self, *words):
        command = [*self._tmux, *map(str, words)]
        run = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True)
        return run.stdout.decode(errors="replace")

    def query(self, variable):
        """A tmux format variable, such as `alternate_on` or `cursor_flag`."""
        return self.tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def press(self, *keys):
        """Send keys by their tmux names: `j`, `Enter`, `Escape`, `C-c`, `NPage`."""
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def screen(self, scrollback=False):
        history = ["-S", "-"] if scrollback else []
        return Screen(self.tmux("capture-pane", "-p", "-e", "-N", *history))

    def wait_for(self, wanted, timeout=PATIENCE_S):
        """The first screen that shows `wanted`: text, a compiled pattern or a test of a Screen."""
        deadline = time.monotonic() + timeout
        while True:
            screen = self.screen()
            if isinstance(wanted, re.Pattern):
                found = wanted.search(screen.text)
            else:
                found = wanted(screen) if callable(wanted) else wanted in screen
            if found and isinstance(wanted, str):
                # A frame arrives in pieces, and callers go on to look at the rest of it.
                time.sleep(0.02)
                later = self.screen()
                return later if wanted in later else screen
            if found:
                return screen
            assert time.monotonic() < deadline, f"waited for {wanted!r}; the screen is:{screen}"
            time.sleep(0.05)

    def wait_for_exit(self):
        """The command's exit code, or minus the signal that killed it."""

        def ending():
            self.tmux("run-shell", "-b", "true")  # tmux can miss a SIGCHLD; another makes it reap.
            killer = self.query("pane_dead_signal")
            return f"-{killer}" if killer else self.query("pane_dead_status")

        return int(wait_until(ending, "the command to end"))

    def close(self):
        """End the command and its descendants, which may be in sessions of their own."""
        if self.query("pane_dead") == "0":
            for pid in [*descendants(self.pid), self.pid]:
                kill_group(pid)
        self.tmux("kill-server")
        self._folder.cleanup()
