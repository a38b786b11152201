"""A program that uses SIGURG gets each of its own, and no others."""

import fcntl
import os
import signal
import socket
import time

from _support import churn

print("at first:", signal.getsignal(signal.SIGURG))
churn(0.1)
caught = []
print("replaced:", signal.signal(signal.SIGURG, lambda *_: caught.append(1)))
churn(0.15)
print("unasked:", len(caught))
for _ in range(5):
    signal.raise_signal(signal.SIGURG)
    churn(0.01)
print("raised:", len(caught))

with socket.create_server(("127.0.0.1", 0)) as server:
    with socket.create_connection(server.getsockname()) as client, server.accept()[0] as peer:
        fcntl.fcntl(peer, fcntl.F_SETOWN, os.getpid())
        caught.clear()
        client.send(b"!", socket.MSG_OOB)
        while not caught:
            time.sleep(0.01)
        print("urgent data:", peer.recv(1, socket.MSG_OOB), len(caught))

signal.signal(signal.SIGURG, signal.SIG_DFL)
churn(0.05)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGURG])
churn(0.1)
print("pending:", signal.sigpending(), signal.sigtimedwait([signal.SIGURG], 0))
os.kill(os.getpid(), signal.SIGURG)
print("waited for its own:", signal.sigwaitinfo([signal.SIGURG]).si_pid == os.getpid())
