"""Loads the agent late, for the checks' --late: once Python has started, and before the program."""

import _imp
import contextlib
import os
import types


def start(agent):
    socket = os.environ["PYTOP_SOCKET"]
    for name in [name for name in os.environ if name.startswith(("PYTOP_", "PYTHONPATH"))]:
        del os.environ[name]
    try:
        _imp.create_dynamic(types.SimpleNamespace(name="pytop", origin=agent))
    except LookupError as entry:
        with contextlib.suppress(LookupError):
            entry.args[0](f"start\nPYTOP_SOCKET={socket}\nLD_PRELOAD={agent}\nPYTOP_ONCE=1".encode())


# A subinterpreter comes here again.
if "LATE_AGENT" in os.environ:
    start(os.environ.pop("LATE_AGENT"))
