"""Calls of endpoints, against the number that were made."""

import json
import sys

import pytest

pytestmark = pytest.mark.software

SERVER = """
import time
from flask import Flask
from burn import burn

app = Flask(__name__)
app.add_url_rule("/busy", "busy", lambda: str(burn(0.04)))
app.add_url_rule("/sleeps", "sleeps", lambda: str(time.sleep(0.3)))
app.add_url_rule("/brief", "brief", lambda: "")
"""
CLIENT = """
import json, socket, subprocess, sys, time, urllib.request

listener = socket.create_server(("127.0.0.1", 0))
command = [sys.executable, "-m", "gunicorn", "--no-control-socket", "-k", sys.argv[1], "shop:app"]
number = listener.fileno()
server = subprocess.Popen([*command, "-b", f"fd://{number}"], pass_fds=[number])
for route, calls in json.loads(sys.argv[2]).items():
    for _ in range(calls):
        urllib.request.urlopen("http://%s:%d" % listener.getsockname() + route).read()
server.terminate()
server.wait()
"""


@pytest.mark.parametrize("worker", ["sync", "gthread", "gevent"])
def test_requests_under_gunicorn(profile, program, worker):
    made = {"/brief": 1000, "/busy": 30, "/sleeps": 5}
    program(SERVER, "shop.py")
    result = profile(sys.executable, program(CLIENT), worker, json.dumps(made))
    endpoints = result.labels("endpoint")
    for route in "/busy", "/sleeps":
        assert endpoints[route]["calls"] == made[route]
        assert endpoints[route]["calls_estimated"]
    assert "calls" not in endpoints["/brief"], "most of these pass between two samples"
