"""Run with an interpreter that has ipykernel: runs each argument as a cell, and prints as JSON what
the cells showed."""

import json
import sys
import tempfile

from jupyter_client import KernelManager

shown = []


def keep(message):
    if message["msg_type"] in ("display_data", "execute_result", "error", "stream"):
        shown[-1].append(message["content"])


with tempfile.TemporaryDirectory(prefix="kernel-") as scratch:
    manager = KernelManager(transport="ipc", ip=f"{scratch}/kernel")
    manager.start_kernel()
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(120)
    for cell in sys.argv[1:]:
        shown.append([])
        client.execute_interactive(cell, output_hook=keep, timeout=600)
    client.stop_channels()
    manager.shutdown_kernel()
print(json.dumps(shown))
