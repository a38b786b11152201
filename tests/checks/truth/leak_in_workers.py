"""A leak in forked workers is still reported after they have been shut down. A cache that fills
ever more slowly and a table built in steps are not leaks."""

import os
import random
import time

from _truth import MB, claim, report, rounds


def serve():
    started = time.monotonic()
    for _ in rounds(6):
        if len(table) < min(4, 2 * (time.monotonic() - started)):
            table.append(bytearray(10 * MB))  # @table
        for key in random.sample(range(2000), 10):
            if key not in cache:
                cache[key] = bytearray(10_000)  # @cache
        forgotten.append(bytearray(20_000))  # @leak
        time.sleep(0.003)


table, cache, forgotten = [], {}, []
for _ in range(2):
    if os.fork() == 0:
        serve()
        os._exit(0)
os.wait()
os.wait()

claim("leak", leak=1, live_bytes=0)
for tag in ("table", "cache"):
    claim(tag, leak=0)
report()
