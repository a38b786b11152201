"""pandas' time and memory, Python and native alike, go to the user's calling lines."""

import numpy as np
import pandas as pd
from _truth import claim, report, rounds, timed

random = np.random.default_rng(1)
frame = pd.DataFrame({"key": random.integers(0, 1000, 500_000), "value": random.random(500_000)})
few = frame.head(2000)

for _ in rounds(4):
    with timed("sort", "cpu_s"):
        frame.sort_values("value")  # @sort
    with timed("group", "cpu_s"):
        frame.groupby("key")["value"].median()  # @group
    with timed("rows", "cpu_s"):
        sum(row["value"] for _, row in few.iterrows())  # @rows

copies = [frame.copy() for _ in range(12)]  # @copies
size = len(copies) * int(frame.memory_usage().sum())
claim("copies", live_bytes=size, copy_bytes=size)
report()
