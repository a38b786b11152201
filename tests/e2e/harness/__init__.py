"""What the end-to-end tests share. conftest.py offers most of it as fixtures."""

from harness.loopback import fetch, free_port, is_listening
from harness.processes import descendants, running, wait_until
from harness.profile import MB, Profile, about_megabytes, about_seconds, tagged_line, tagged_lines
from harness.reports import wait_for_reports
from harness.terminal import Cell, Screen, Terminal

__all__ = [
    "MB",
    "Cell",
    "Profile",
    "Screen",
    "Terminal",
    "about_megabytes",
    "about_seconds",
    "descendants",
    "fetch",
    "free_port",
    "is_listening",
    "running",
    "tagged_line",
    "tagged_lines",
    "wait_for_reports",
    "wait_until",
]
