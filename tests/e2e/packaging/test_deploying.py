"""The examples of docs/deploying.md, as far as they run without Docker or a booted systemd."""

import json
import os
import re
import signal
import socket
import subprocess

import pytest
from harness import descendants, running, wait_until
from installs import ROOT, attempt

pytestmark = pytest.mark.packaging

GUIDE = (ROOT / "docs/deploying.md").read_text()
UNITS = re.findall(r"```ini\n(.*?)```", GUIDE, re.DOTALL)
SERVER = """
import os
print(os.environ.get("LISTEN_PID") == str(os.getpid()), flush=True)
while True:
    total = 7 ** 99
"""


def test_the_image_runs_as_process_1_and_is_watched_from_outside(clean_root, pytop, terminal):
    (clean_root.home / "server.py").write_text(SERVER)
    words = json.loads(re.search(r"^CMD (.*)", GUIDE, re.MULTILINE)[1])
    with running([*clean_root.enter, *words], stdout=subprocess.PIPE) as container:
        assert container.stdout.readline()
        window = terminal(pytop, "--attach", "app.sock", cwd=clean_root.tmp)
        window.wait_for(lambda screen: screen.is_hot("total = 7"))
        first = next(pid for pid in descendants(container.pid) if is_process_1(pid))
        os.kill(first, signal.SIGTERM)
        assert container.wait(60) == 128 + signal.SIGTERM
    assert "total = 7" in clean_root.succeed("pytop", "--open", "recordings")


def is_process_1(pid):
    with open(f"/proc/{pid}/status") as status:
        return re.search(r"^NSpid:.*\s1$", status.read(), re.MULTILINE)


@pytest.mark.parametrize("number", [0, 1])
def test_systemd_accepts_the_unit(prefix, tmp_path, number):
    unit = tmp_path / "app.service"
    unit.write_text(UNITS[number].replace("/usr/local", str(prefix)))
    status, output = attempt("systemd-analyze", "verify", "--man=no", unit)
    assert (status, [line for line in output.splitlines() if unit.name in line]) == (0, [])


def test_a_preloaded_service_keeps_its_activation(prefix, program, python, socket_path, terminal):
    folder = socket_path.parent
    unit = UNITS[0].replace("/usr/local", str(prefix)).replace("/run/app", str(folder))
    unit = unit.replace("/var/lib/app", str(folder))
    settings = [f"--setenv={line}" for line in re.findall(r"^Environment=(.*)", unit, re.MULTILINE)]
    words = ["systemd-socket-activate", f"--listen={socket_path}", *settings]
    with running([*words, python, program(SERVER)], stdout=subprocess.PIPE) as service:
        with socket.socket(socket.AF_UNIX) as client:
            wait_until(lambda: client.connect_ex(str(socket_path)) == 0, "the listener")
        assert service.stdout.readline() == b"True\n"
        window = terminal(prefix / "bin/pytop", "--attach", folder / "pytop.sock")
        window.wait_for(lambda screen: screen.is_hot("total = 7"))
        wait_until(
            lambda: "total = 7" in attempt(prefix / "bin/pytop", "--open", folder / "pytop")[1]
        )
