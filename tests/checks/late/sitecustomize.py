"""Loads the agent late, for the checks' --late: once Python has started, and before the program."""

import _imp
import contextlib
import os
import types


def start(agent, socket):
    request = f"start\nPYTOP_SOCKET={socket}\nLD_PRELOAD={agent}\nPYTOP_ONCE=1"
    try:
        _imp.create_dynamic(types.SimpleNamespace(name="pytop", origin=agent))
    except LookupError as entry:
        with contextlib.suppress(LookupError):
            entry.args[0](request.encode())


agent, socket = os.environ.get("LATE_AGENT"), os.environ.get("PYTOP_SOCKET")
for name in [name for name in os.environ if name.startswith(("PYTOP_", "PYTHONPATH", "LATE_"))]:
    del os.environ[name]
# There is none in the run to compare with, nor for a subinterpreter.
if agent:
    start(agent, socket)
