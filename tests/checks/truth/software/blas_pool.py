"""The CPU time of a BLAS pool, whose threads have no Python frames, goes to the line it serves."""

import os
import time

from _truth import report, rounds, timed

os.environ["OPENBLAS_NUM_THREADS"] = "2"
import numpy as np

matrix = np.random.default_rng(1).random((900, 900))
product = np.empty_like(matrix)

with timed("multiply", "cpu_s", time.process_time):
    for _ in rounds(4):
        np.matmul(matrix, matrix, out=product)  # @multiply
report()
