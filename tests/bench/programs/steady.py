"""Usage: steady.py KIND. Makes the file `ready`, then stays in that state until it is killed."""

import asyncio
import json
import sys
import threading
from pathlib import Path


def idle() -> None:
    Path("ready").touch()
    threading.Event().wait()


def busy() -> None:
    Path("ready").touch()
    while True:
        rows = [{"id": n, "name": str(n) * 10} for n in range(5000)]
        json.loads(json.dumps(sorted(rows, key=str)))


def threads() -> None:
    for _ in range(1000):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    idle()


def tasks() -> None:
    async def wait() -> None:
        sleepers = [asyncio.ensure_future(asyncio.sleep(3600)) for _ in range(10_000)]
        await asyncio.sleep(0)
        Path("ready").touch()
        await asyncio.gather(*sleepers)

    asyncio.run(wait())


{"idle": idle, "busy": busy, "threads": threads, "tasks": tasks}[sys.argv[1]]()
