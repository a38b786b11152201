"""An agent's side of the stream, for what a real agent does not do on request."""

import contextlib
import socket
import time

HELLO, PROCESS, DELTA, STATUS = 1, 5, 7, 8
ROLE_AGENT = MEASURED_TIME = 1
SECOND = 10**9


def varints(*values):
    encoded = bytearray()
    for value in values:
        while value > 0x7F:
            encoded.append(value & 0x7F | 0x80)
            value >>= 7
        encoded.append(value)
    return bytes(encoded)


def record(*fields):
    """Of numbers only: the spans that would follow them are taken as empty."""
    body = varints(*fields)
    return varints(len(body)) + body


@contextlib.contextmanager
def played_agent(path, pid, profiled=True):
    """A process that lives as long as the block. It gives a function, whose every call reports a
    second of CPU time of which all samples were dropped."""
    start, seconds = time.monotonic_ns(), 0

    def lose_a_second():
        nonlocal seconds
        seconds += 1
        end = start + seconds * SECOND
        link.sendall(record(DELTA, 1, end, SECOND))
        link.sendall(record(STATUS, 1, end, 0, 100, 0, 1, 0, 0, 100 * seconds, seconds * SECOND))

    with socket.socket(socket.AF_UNIX) as link:
        link.connect(str(path))
        link.sendall(b"\x89pytop\n\x01" + record(HELLO, ROLE_AGENT))
        link.sendall(record(PROCESS, 1, pid, pid, 1, start, MEASURED_TIME if profiled else 0))
        yield lose_a_second
