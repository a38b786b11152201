"""One recording with something in every view, for the screen tests that need no live program."""

import shutil
import subprocess
from pathlib import Path

import pytest

APP = """\
import asyncio, hashlib, json, os, threading, time
from burn import burn
from helpers import shared

BLOCK = bytearray(8 << 20)
kept = None
HASHING = "sha256", b"", b"", 500_000

def checkout():
    shared(1.05)  # from checkout


def browse():
    shared(0.15)  # from browse


def digest():
    hashlib.pbkdf2_hmac(*HASHING)  # native work


async def nap():
    await asyncio.sleep(0.8)  # tasks wait


async def stall():
    naps = [asyncio.create_task(nap()) for _ in range(7)]
    await asyncio.sleep(0.1)
    time.sleep(0.3)  # holds the loop
    await asyncio.gather(*naps)


def parse():
    end = time.thread_time() + 0.15
    while time.thread_time() < end:
        json.dumps([0] * 99, indent=1)  # library work
    parsed.set()
    time.sleep(600)


if os.fork() == 0:
    burn(0.2)  # in the child
    os._exit(0)
os.wait()
checkout()
browse()
parsed = threading.Event()
threading.Thread(target=parse, name="parser", daemon=True).start()
parsed.wait()
asyncio.run(stall())
digest()
kept = b"x" * (40 << 20)  # holds memory
for _ in range(20):
    bytes(BLOCK)  # copies
print("plain \\033[32mgreen\\033[0m")
"""

HELPERS = """\
from burn import burn


def shared(seconds):
    burn(seconds)  # hot spot
"""


@pytest.fixture(scope="session")
def recording(pytop, python, tmp_path_factory):
    """Made in a folder that is then emptied, so all that is shown comes from the recording."""
    folder = tmp_path_factory.mktemp("recorded")
    (folder / "app.py").write_text(APP)
    (folder / "helpers.py").write_text(HELPERS)
    shutil.copy(Path(__file__).with_name("burn.py"), folder)
    command = [pytop, "--headless", "-q", "-o", "run.pytop", python, "app.py"]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, timeout=120)
    for source in folder.glob("*.py"):
        source.unlink()
    return folder / "run.pytop"


@pytest.fixture
def replay(pytop, recording, terminal):
    """replay(*options, size=(148, 40), env={}) opens the recording and waits for its rows."""

    def start(*words, size=(148, 40), **options):
        window = terminal(pytop, *words, "--open", recording, size=size, **options)
        window.wait_for("quit")
        return window

    return start
