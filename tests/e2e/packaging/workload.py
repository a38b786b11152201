"""One line for each kind of cost, to show that an installed pytop measures them all."""

import hashlib
import threading
import time


def for_a_while():
    end = time.thread_time() + 0.5
    while time.thread_time() < end:
        yield


def derive_keys():
    for _ in for_a_while():
        hashlib.pbkdf2_hmac("sha256", b"key", b"salt", 20_000)  # @native


worker = threading.Thread(target=derive_keys)
worker.start()
worker.join()
for _ in for_a_while():
    for number in range(100_000):  # @python
        number *= 3  # @python
time.sleep(0.5)  # @wait
kept = bytearray(64 << 20)  # @memory
for _ in range(20):
    bytes(memoryview(kept)[: 8 << 20])  # @copy
