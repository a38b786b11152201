"""Closing a descriptor really closes it: pipes reach their end, locks and ports come free."""

import fcntl
import os
import socket
import subprocess
import tempfile

from _support import churn, fork, python, status

CLOSER = "import os; churn(0.05); os.close(1); os.read(0, 1)"

churn(0.15)
with subprocess.Popen(python(CLOSER), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
    print("end of a live child's output:", child.stdout.read(), child.poll())

with tempfile.NamedTemporaryFile() as file:
    locked = os.open(file.name, os.O_RDWR)
    fcntl.flock(locked, fcntl.LOCK_EX)
    server = socket.create_server(("127.0.0.1", 0))
    address = server.getsockname()
    closed, release = os.pipe(), os.pipe()

    def close_inherited():
        server.close()
        os.close(locked)
        os.close(closed[1])
        os.read(release[0], 1)

    pid = fork(close_inherited)
    server.close()
    os.close(locked)
    os.close(closed[1])
    os.read(closed[0], 1)
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        socket.create_server(address).close()
        print("the lock and the port are free")
    finally:
        os.write(release[1], b"x")
    print("status:", status(pid))
