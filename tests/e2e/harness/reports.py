"""A viewer's side of the stream, to wait until the collector has heard of all that has happened."""

import socket
import time

from harness.played_agent import HELLO, PROCESS, STATUS, record
from harness.processes import PATIENCE_S

EXIT, ROLE_VIEWER = 10, 3
PREAMBLE = b"\x89pytop\n\x01"


def read_varint(read):
    value, shift = 0, 0
    while (byte := read()) > 0x7F:
        value |= (byte & 0x7F) << shift
        shift += 7
    return value | byte << shift


def read_record(stream):
    """Its type and its first six fields, taken as numbers."""
    body = iter(stream.read(read_varint(lambda: stream.read(1)[0])))
    return [read_varint(lambda: next(body, 0)) for _ in range(7)]


def wait_for_reports(path):
    """Returns once each live, profiled process has reported a time after this call. A process that
    is then killed loses nothing that came before."""
    now, behind, seen = time.monotonic_ns(), set(), False
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as stream:
        link.settimeout(PATIENCE_S)
        link.connect(str(path))
        link.sendall(PREAMBLE + record(HELLO, ROLE_VIEWER))
        assert stream.read(len(PREAMBLE)) == PREAMBLE
        while behind or not seen:
            assert time.monotonic_ns() - now < PATIENCE_S * 1e9, f"{behind} never reported"
            kind, process, time_ns, *_, measured = read_record(stream)
            if kind == PROCESS and measured:
                behind.add(process)
            elif kind == EXIT or (kind == STATUS and time_ns > now):
                behind.discard(process)
                seen |= kind == STATUS
