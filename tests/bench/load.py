"""A closed-loop HTTP load on loopback, in bursts shorter than wrk's least of one second."""

import selectors
import socket
import time

from measure import RunError

HOST = "127.0.0.1"
CONNECTIONS = 4
PATIENCE_S = 30


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def latencies(port: int, seconds: float) -> list[float]:
    """Keeps a few requests in flight for that long, and gives the seconds that each took."""
    found: list[float] = []
    end = time.monotonic() + seconds
    with selectors.DefaultSelector() as flight:
        while True:
            while len(flight.get_map()) < CONNECTIONS and (start := time.monotonic()) < end:
                link = socket.socket()
                link.connect((HOST, port))
                link.sendall(b"GET / HTTP/1.0\r\n\r\n")
                flight.register(link, selectors.EVENT_READ, (link, start, bytearray()))
            if not flight.get_map():
                return found
            ready = flight.select(PATIENCE_S)
            if not ready:
                raise RunError("the server stopped answering")
            for key, _ in ready:
                link, start, reply = key.data
                if more := link.recv(65536):
                    reply += more
                    continue
                if reply[8:13] != b" 200 ":
                    raise RunError(f"the server answered {bytes(reply[:40])!r}")
                found.append(time.monotonic() - start)
                flight.unregister(link)
                link.close()
