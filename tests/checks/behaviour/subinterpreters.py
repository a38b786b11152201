"""Subinterpreters are made, run on several threads and destroyed."""

import threading

from _support import churn

try:
    import _interpreters as interpreters
except ImportError:
    import _xxsubinterpreters as interpreters

WORK = """
rows = [bytes(bytearray(n % 700)) for n in range(60_000)]
assert sum(map(len, rows)) == 20_920_000, sum(map(len, rows))
"""
failures = []


def use_one():
    interpreter = interpreters.create()
    failures.append(interpreters.run_string(interpreter, WORK))
    interpreters.destroy(interpreter)


for _ in range(3):
    use_one()
    churn(0.05)
for _ in range(3):
    thread = threading.Thread(target=use_one)
    thread.start()
    churn(0.03)
    thread.join()
print("failures:", failures)
