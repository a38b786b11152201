"""A pandas script with a hidden copy. docs/tutorial.md finds it."""

import numpy as np
import pandas as pd

ROWS = 200_000
generator = np.random.default_rng(0)
readings = pd.DataFrame()
for sensor in range(20):
    readings[f"sensor {sensor}"] = generator.normal(size=ROWS)


def spread(row: int) -> float:
    values = readings.to_numpy()[row]  # @copy
    return float(values.max() - values.min())


widest = max(range(0, ROWS, 50), key=spread)
print(f"The sensors disagree most in row {widest}")
