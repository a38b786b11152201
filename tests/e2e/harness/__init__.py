"""What the end-to-end tests share. conftest.py offers most of it as fixtures."""

from harness.processes import descendants, free_port, running, wait_until
from harness.profile import MB, Profile, tagged_line, tagged_lines
from harness.terminal import Cell, Screen, Terminal

__all__ = [
    "MB",
    "Cell",
    "Profile",
    "Screen",
    "Terminal",
    "descendants",
    "free_port",
    "running",
    "tagged_line",
    "tagged_lines",
    "wait_until",
]
