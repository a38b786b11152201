"""The interpreter shuts down cleanly while daemon threads run, allocate and sleep."""

import subprocess

from _support import churn, python

CHILD = """
import threading, time, zlib

def compress():
    while True:
        zlib.compress(bytes(100_000), 1)

def nap():
    while True:
        time.sleep(0.0001)

class Late:
    def __del__(self, churn=churn):
        churn(0.01)

late = Late()
sys.setswitchinterval(0.0005)
for job in (compress, nap, lambda: churn(60)):
    threading.Thread(target=job, daemon=True).start()
churn(0.02)
sys.exit(7)
"""

churn(0.15)
print("statuses:", [subprocess.run(python(CHILD)).returncode for _ in range(5)])
