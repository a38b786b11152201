"""Under RLIMIT_NOFILE every descriptor is the program's, and it can fork with none to spare."""

import contextlib
import os
import resource
import subprocess

from _support import churn, fork, python, status

CHILD = """
import os
churn(0.12)
try:
    while True:
        last = os.dup(0)
except OSError:
    print("a fresh interpreter's last descriptor:", last)
"""

churn(0.15)
resource.setrlimit(resource.RLIMIT_NOFILE, (12, 12))
print("status:", subprocess.run(python(CHILD)).returncode)
opened = []
with contextlib.suppress(OSError):
    while True:
        opened.append(os.dup(0))
print("opened:", opened)
churn(0.15)
print("fork with a full table:", status(fork(lambda: churn(0.12))))
for descriptor in opened:
    os.close(descriptor)
