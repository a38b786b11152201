"""numpy's operators are native time although no call is in sight, and its arrays are counted."""

import numpy as np
from _truth import MB, claim, report, rounds, timed

left, right = np.ones(20_000), np.full(20_000, 1.5)
held = np.ones(96 * MB, dtype=np.uint8)  # @held
claim("held", live_bytes=96 * MB, python_alloc_bytes=0)


def arithmetic(total):
    for _ in range(150):
        total **= right  # @arithmetic


def index(order):
    for _ in range(1000):
        left[order]  # @index


def interpret():
    total = 0
    for i in range(600_000):  # @loop
        total += i & 3  # @loop


shuffled = np.random.default_rng(1).permutation(len(left))
for _ in rounds(3):
    with timed("arithmetic", "native_s"):
        arithmetic(left)
    with timed("index", "native_s"):
        index(shuffled)
    with timed("loop", "python_s"):
        interpret()

for _ in range(10):
    np.array(held)  # @copy
claim("copy", copy_bytes=960 * MB, alloc_bytes=960 * MB, live_bytes=0)
report()
