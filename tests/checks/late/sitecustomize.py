"""Loads the agent late, for the checks' --late: once Python has started, and before the program."""

import _imp
import contextlib
import os
import types

agent = os.environ.pop("LATE_AGENT")
request = f"start\nPYTOP_SOCKET={os.environ['PYTOP_SOCKET']}\nLD_PRELOAD={agent}\nPYTOP_ONCE=1"
for name in [name for name in os.environ if name.startswith(("PYTOP_", "PYTHONPATH"))]:
    del os.environ[name]
try:
    _imp.create_dynamic(types.SimpleNamespace(name="pytop", origin=agent))
except LookupError as entry:
    with contextlib.suppress(LookupError):
        entry.args[0](request.encode())
