"""A program started with descriptors 0, 1 and 2 closed finds them closed, and may reuse them."""

import os
import subprocess

from _support import churn, python, scratch_folder

path = os.path.join(scratch_folder(), "log")
CHILD = f"""
import os
churn(0.12)
logs = [os.open({path!r}, os.O_WRONLY | os.O_CREAT | os.O_APPEND) for _ in range(4)]
churn(0.12)
os.write(logs[0], repr((logs, sys.stdin, sys.stdout, sys.stderr)).encode())
"""

churn(0.15)
print("status:", subprocess.run(python(CHILD), preexec_fn=lambda: os.closerange(0, 3)).returncode)
with open(path, "rb") as log:
    print(log.read())
