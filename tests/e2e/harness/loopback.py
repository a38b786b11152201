"""Talking to a test's own server."""

import contextlib
import socket
from http.client import HTTPConnection

from harness.processes import PATIENCE_S

HOST = "127.0.0.1"


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def fetch(port, path):
    """The body of a reply that must be 200 OK."""
    with contextlib.closing(HTTPConnection(HOST, port, timeout=PATIENCE_S)) as connection:
        connection.request("GET", path)
        reply = connection.getresponse()
        body = reply.read().decode()
    assert reply.status == 200, body
    return body
