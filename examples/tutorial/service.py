"""An asyncio service whose loop keeps stalling. docs/tutorial.md finds out why."""

import asyncio
import time


def read_settings() -> dict[str, int]:
    """Waits as a call to a database without an async driver would."""
    time.sleep(0.3)  # @block
    return {"batch": 5}


async def work(jobs: "asyncio.Queue[int]") -> None:
    while True:
        job = await jobs.get()  # @idle
        await asyncio.sleep(0.2 + job / 100)  # @busy


async def hand_out(jobs: "asyncio.Queue[int]") -> None:
    for _ in range(120):
        for job in range(read_settings()["batch"]):
            jobs.put_nowait(job)
        await asyncio.sleep(0.7)


async def main() -> None:
    jobs: asyncio.Queue[int] = asyncio.Queue()
    workers = [asyncio.create_task(work(jobs)) for _ in range(50)]
    print(f"{len(workers)} workers are ready", flush=True)
    await hand_out(jobs)


asyncio.run(main())
