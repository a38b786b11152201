"""A block that another thread frees is credited to the line that allocated it, even after that
line's thread has ended."""

import queue
import sys
import threading

from _truth import MB, claim, report

BATCHES, SMALL = 60, 20_000
handed = queue.Queue(maxsize=2)
kept = []


def produce():
    for _ in range(BATCHES):
        large = bytearray(4 * MB)  # @large
        small = [None] * SMALL
        for i in range(SMALL):
            small[i] = b"%0100d" % i  # @small
        handed.put((large, small))


def consume():
    for number in range(BATCHES):
        batch = handed.get()  # @freeing
        if number % 3:
            del batch  # @freeing
        else:
            kept.append(batch)


threads = [threading.Thread(target=job) for job in (produce, consume)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
del kept[-5:]  # @freeing

small_bytes = SMALL * sys.getsizeof(kept[0][1][0])
claim("large", live_bytes=len(kept) * 4 * MB, alloc_bytes=BATCHES * 4 * MB)
claim("small", live_bytes=len(kept) * small_bytes)
claim("freeing", live_bytes=0)
report()
