"""After pthread_exit on the main thread, the process ends when its last own thread does."""

import ctypes
import os
import subprocess
import threading

from _support import churn, python

libc = ctypes.CDLL(None)


def carry_on():
    churn(0.25)
    os.write(1, b"the other thread finished\n")


churn(0.15)
alone = python("import ctypes; churn(0.05); ctypes.CDLL(None).pthread_exit(None)")
print("a lone main thread:", subprocess.run(alone).returncode, flush=True)
threading.Thread(target=carry_on).start()
libc.pthread_exit(None)
