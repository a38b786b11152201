"""File, function and thread names may be any bytes, any code points and any length."""

import os
import runpy
import subprocess
import sys
import threading

from _support import churn, scratch_folder

WORK = "for n in range(250_000): block = bytes(n % 900)\n"

folder = os.path.join(os.fsencode(scratch_folder()), b"caf\xe9 \xff\n\x1b[2J")
os.mkdir(folder)
path = os.path.join(folder, b"\x80.py")
with open(path, "w") as file:
    file.write(WORK)
print("run:", runpy.run_path(os.fsdecode(path))["n"])
print("child:", subprocess.run([sys.executable, path, b"\xfe"], cwd=folder).returncode)

for name in ["", "\ud800", "nul\0inside", "\U0001f40d\u4e16\xe9", '"\\', "x" * 100_000]:
    code = compile(WORK, "file", "exec").replace(co_filename=name, co_name=name)
    thread = threading.Thread(target=exec, args=(code, {}), name=name.replace("\ud800", "\udcff"))
    thread.start()
    thread.join()
churn(0.15)
print("done")
