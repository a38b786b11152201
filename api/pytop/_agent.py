"""Speaks to the agent in this process, on the terms of src/base/late_request.h."""

from __future__ import annotations

import _imp
import os
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Callable, NamedTuple

AGENT = "libpytop.so"
# The command and the agent, below an installation's prefix and in a build tree.
PLACES = (("bin/pytop", f"lib/pytop/{AGENT}"), ("pytop", AGENT))


class Error(RuntimeError):
    """pytop cannot do what was asked. The message says why."""

    __module__ = "pytop"


class Installation(NamedTuple):
    command: Path
    agent: Path


def installation() -> Installation:
    """The one that this package came with."""
    package = Path(__file__).absolute()
    for folder in package.parents:
        for command, agent in PLACES:
            found = Installation(folder / command, (folder / agent).resolve())
            # The search can reach /tmp, where anyone may have put them.
            if all(
                file.is_file() and file.stat().st_uid in (0, os.geteuid(), package.stat().st_uid)
                for file in found
            ):
                return found
    raise Error(f"the pytop command is not installed beside {package.parent}; install it again")


def loaded_path() -> str | None:
    """A process must have only one agent, wherever that came from."""
    with open("/proc/self/maps", "rb") as mappings:
        for line in mappings:
            path = os.fsdecode(line.split(maxsplit=5)[-1][:-1]).removesuffix(" (deleted)")
            if path.endswith(f"/{AGENT}"):
                return path
    return None


class Agent:
    _call: Callable[[bytes], None]

    def __init__(self, path: str | Path) -> None:
        if sys.implementation.name != "cpython":
            raise Error(f"pytop needs CPython, and this is {sys.implementation.name}")
        try:
            _imp.create_dynamic(SimpleNamespace(name="pytop", origin=str(path)))  # type: ignore[arg-type]
        except LookupError as entry:
            self._call = entry.args[0]
        except (ImportError, SystemError) as error:
            raise Error(f"cannot use the agent {path}: {error}") from None

    def ask(self, request: bytes) -> bytes:
        try:
            self._call(request)
        except LookupError as answer:
            return bytes(answer.args[0])
        except RuntimeError as refusal:
            raise Error(f"cannot profile this process: {refusal}") from None
        return b""


def announce_regions() -> None:
    """An agent that starts later looks for them itself."""
    try:
        if path := loaded_path():
            Agent(path).ask(b"regions")
    except (OSError, Error):
        pass  # The program must run without /proc, and under an older pytop.
