"""Profiles a block, with a pytop process that collects and writes; see src/cli/block.c."""

from __future__ import annotations

import contextlib
import os
import socket
import subprocess
import sys
import warnings
from collections.abc import Iterator

from pytop._agent import Agent, Error, installation, loaded_path

# The block that is open, by pid, since a fork inherits this.
_open: dict[int, object] = {}


class Helper:
    """It is no child of this process, so the block's own waits never meet it."""

    def __init__(self, words: list[str]) -> None:
        self._pid = os.getpid()
        self._line, theirs = socket.socketpair()
        self._line.settimeout(None)
        with theirs:
            end = theirs.fileno()
            command = [str(installation().command), *words]
            subprocess.run(command, stdin=end, stdout=end, stderr=end, check=False)

    def tell(self, order: bytes) -> None:
        with contextlib.suppress(OSError):  # The answer says what went wrong.
            self._line.send(order, socket.MSG_NOSIGNAL)

    def answer(self) -> bytes:
        text = bytearray()
        while not text.endswith(b"\0"):
            try:
                more = self._line.recv(1 << 16)
            except ConnectionError:
                more = b""
            if not more:
                reason = text.decode(errors="replace").strip().removeprefix("pytop: ")
                raise Error(reason or "the pytop that collected this profile was killed")
            text += more
        return bytes(text[:-1])

    def close(self) -> None:
        if os.getpid() == self._pid:
            self.tell(b"q")
        self._line.close()


def _begin(agent: Agent, helper: Helper, is_shared: bool) -> bool:
    answer = helper.answer()
    if not is_shared:
        agent.ask(answer)
    elif answer:
        # Someone else is watching, which must not break the program.
        warnings.warn(f"this block is not profiled: {os.fsdecode(answer)}", stacklevel=4)
        return False
    else:
        agent.ask(b"flush")
        helper.tell(b"b")
        helper.answer()
    return True


def _finish(agent: Agent, helper: Helper, is_shared: bool) -> None:
    agent.ask(b"flush" if is_shared else b"stop")
    helper.tell(b"w")
    print(helper.answer().decode(errors="replace"), end="", file=sys.stderr)


@contextlib.contextmanager
def profile(
    *outputs: str | os.PathLike[str],
    rate: int | None = None,
    cpu_only: bool = False,
    profile_all: bool = False,
) -> Iterator[None]:
    """Profile all threads, and the processes that start, while a `with` block runs.

    Each output is written in the format of its extension, even if the block raises. With none, a
    short report goes to stderr. The keywords are the options of the command. Under `pytop COMMAND`
    the first two are that command's.

    Raises pytop.Error before the block runs if it cannot be profiled or an output cannot be
    written.
    """
    words = [word for output in outputs for word in ("-o", os.fsdecode(output))]
    words += ["--quiet"] * bool(outputs) + ["--cpu-only"] * cpu_only
    words += ["--profile-all"] * profile_all + [f"--rate={rate}"] * (rate is not None)
    pid = os.getpid()
    if _open.setdefault(pid, words) is not words:
        raise Error("pytop.profile is already running here; use pytop.region for a part of it")
    try:
        agent = Agent(loaded_path() or installation().agent)
        collector = os.fsdecode(agent.ask(b"socket"))
        with contextlib.closing(Helper(["--block", collector or "-", *words])) as helper:
            is_watched = _begin(agent, helper, bool(collector))
            try:
                yield
            finally:
                if is_watched and os.getpid() == pid:
                    _finish(agent, helper, bool(collector))
    finally:
        del _open[pid]
