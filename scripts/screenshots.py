"""Runs pytop on the examples in tmux and draws what each view shows as a PNG."""

import argparse
import contextlib
import os
import re
import shutil
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Union

from harness import Terminal, free_port, is_listening, running, wait_until
from terminal_picture import DARK, LIGHT, Scheme, draw

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
SIZE = (150, 28)
# Long enough for the recent window to be full, and for a redraw after a key.
WARM_UP_S = 12
SETTLE_S = 0.7


class Studio:
    def __init__(self, pytop: Path, folder: Path) -> None:
        self.pytop = pytop.resolve()
        self.folder = folder

    @contextlib.contextmanager
    def open(self, *words: Union[str, Path]) -> Iterator[Terminal]:
        """pytop in a copy of the examples, so that no picture shows whose machine it was."""
        with tempfile.TemporaryDirectory(prefix="demo-") as copy:
            for example in [*EXAMPLES.glob("*.py"), *EXAMPLES.glob("tutorial/*.py")]:
                shutil.copy(example, copy)
            shutil.copytree(EXAMPLES / "tutorial/bookshop/bookshop", Path(copy, "bookshop"))
            with contextlib.closing(Terminal([self.pytop, *words], SIZE, cwd=copy)) as window:
                yield window

    def shoot(self, window: Terminal, name: str, keys: str = "", scheme: Scheme = DARK) -> None:
        for key in keys.split():
            window.press(key)
            time.sleep(0.1)
        time.sleep(SETTLE_S)
        path = self.folder / f"{name}.png"
        screen = window.screen()
        private = [socket.gethostname(), f"{Path.home()}/", tempfile.gettempdir(), str(EXAMPLES)]
        for text in private:
            if re.search(rf"(?<!\w){re.escape(text)}", screen.text):
                sys.exit(f"{path} would show {text}, which belongs to this machine:{screen}")
        draw(screen.cells, int(window.query("window_width")), scheme).save(path)
        print(path)


def shoot_demo(studio: Studio) -> None:
    with studio.open("/usr/bin/python3", "demo_server.py") as window:
        time.sleep(WARM_UP_S)
        window.wait_for("leak at")
        window.resize(SIZE[0], 22)
        studio.shoot(window, "lines")
        studio.shoot(window, "light", scheme=LIGHT)
        window.resize(*SIZE)
        studio.shoot(window, "source", "2")
        studio.shoot(window, "functions", "3")
        studio.shoot(window, "flame", "4")
        studio.shoot(window, "memory", "5")
        window.resize(80, 24)
        studio.shoot(window, "small", "1 g")
        window.resize(200, 50)
        studio.shoot(window, "wide", "/ @ l e a k Enter Escape")


def shoot_shop(studio: Studio) -> None:
    port = free_port()
    gunicorn = Path(sys.executable).with_name("gunicorn")
    options = ["-w", "2", "-b", f"127.0.0.1:{port}", "--no-control-socket", "shop:app"]
    with studio.open(gunicorn, *options) as window:
        wait_until(lambda: is_listening(port), "gunicorn")
        with running([sys.executable, EXAMPLES / "tutorial/customers.py", str(port)]):
            time.sleep(WARM_UP_S)
            window.resize(SIZE[0], 44)
            studio.shoot(window, "drill-down", "Enter")
            window.resize(SIZE[0], 16)
            studio.shoot(window, "processes", "6")
            studio.shoot(window, "output", "8")


def shoot_bookshop(studio: Studio) -> None:
    port = free_port()
    both = f"celery -A bookshop worker -c 2 & gunicorn -b 127.0.0.1:{port} --no-control-socket"
    paths = ["/", "/shelves/poetry", "/orders/7"]
    with studio.open("sh", "-c", f"{both} bookshop.wsgi") as window:
        wait_until(lambda: is_listening(port), "gunicorn")
        with running([sys.executable, EXAMPLES / "tutorial/customers.py", str(port), *paths]):
            time.sleep(WARM_UP_S)
            window.resize(100, 24)
            studio.shoot(window, "labels", "9")


def shoot_service(studio: Studio) -> None:
    with studio.open("/usr/bin/python3", "service.py") as window:
        time.sleep(WARM_UP_S)
        window.wait_for(re.compile("loop blocked"))
        window.resize(SIZE[0], 16)
        studio.shoot(window, "tasks", "7")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pytop", type=Path, required=True)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    for shoot in (shoot_demo, shoot_shop, shoot_bookshop, shoot_service):
        shoot(Studio(options.pytop, options.folder))


if __name__ == "__main__":
    main()
