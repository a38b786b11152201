"""The five jobs of docs/tutorial.md, with the keys that it gives."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import free_port, is_listening, running, tagged_line, wait_until

SMALL = (80, 24)


@pytest.fixture
def folder(root):
    return root / "examples/tutorial"


def at(path, tag):
    return f"{path.name}:{tagged_line(path, tag)}"


@pytest.mark.software
def test_a_slow_endpoint_and_a_leak_under_gunicorn(pytop, terminal, folder):
    shop, port = folder / "shop.py", free_port()
    gunicorn = Path(sys.executable).with_name("gunicorn")
    server = [gunicorn, "-w", "2", "-b", f"127.0.0.1:{port}", "--no-control-socket", "shop:app"]
    window = terminal(pytop, *server, cwd=folder, size=SMALL)
    wait_until(lambda: is_listening(port), "gunicorn")
    with running([sys.executable, folder / "customers.py", str(port)]):
        window.wait_for(f"leak at {at(shop, 'leak')}")
        window.wait_for(lambda screen: screen.is_hot(at(shop, "helper")))
        window.press("Enter")
        screen = window.wait_for("Reached from")
        endpoint = screen.lines[screen.row("Reached from") + 1]
        assert re.search(rf"^ +(8\d|9\d|100)% .*{at(shop, 'slow')} +search: ", endpoint)
        window.press("5")
        screen = window.wait_for("Likely leaks")
        assert at(shop, "leak") in screen.selected()


@pytest.mark.software
def test_a_django_page_and_a_celery_job(pytop, terminal, folder, tmp_path):
    site, port = tmp_path / "site-packages", free_port()
    install = ["install", "--no-deps", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", *install, folder / "bookshop"], check=True)
    both = (
        f"export PYTHONPATH={site} PATH={Path(sys.executable).parent}; "
        "celery -A bookshop worker -c 2 & "
        f"gunicorn -b 127.0.0.1:{port} --no-control-socket bookshop.wsgi"
    )
    window = terminal(pytop, "sh", "-c", both, cwd=tmp_path, size=SMALL)
    wait_until(lambda: is_listening(port), "gunicorn")
    paths = ["/", "/shelves/poetry", "/orders/7"]
    with running([sys.executable, folder / "customers.py", str(port), *paths]):
        window.press("9")
        window.wait_for(re.compile(r"Endpoints.*\n.*~\d+ ms +/shelves/<slug:name>"))
        window.wait_for(re.compile(r"~\d+ ms +update_rankings"))
        window.press("g", "Enter")
        screen = window.wait_for(re.compile(r"only endpoint /shelves.*└ prices.html", re.S))
        assert "home.html" not in screen.text and "update_rankings" not in screen.text
        window.press("Escape")
        window.wait_for("update_rankings")
        window.press("/", *"rankings", "Enter")
        window.wait_for(lambda screen: "update_rankings" in screen.selected())
        window.press("Enter", "1")
        sort = at(site / "bookshop/celery.py", "sort")
        window.wait_for(re.compile(rf"only job update_rankings.*WHERE[^\n]*\n[^\n]*{sort}", re.S))


@pytest.mark.software
def test_a_hidden_copy_in_pandas(pytop, terminal, folder):
    line = at(folder / "sensors.py", "copy")
    window = terminal(pytop, sys.executable, "sensors.py", cwd=folder, size=SMALL)
    copied = re.compile(rf"COPY MB/s +WHERE.*\n.* \d{{3,}} +{line}")
    window.wait_for(lambda screen: screen.is_hot(line) and copied.search(screen.text))
    window.press("Enter")
    window.wait_for(re.compile(r"Copies +\d.*frame.py:\d+.*Ends up in.*managers.py:\d+", re.S))


@pytest.mark.software
def test_a_polars_job_that_outgrows_its_memory(pytop, terminal, folder):
    line = at(folder / "orders.py", "join")
    window = terminal(pytop, sys.executable, "orders.py", cwd=folder, size=SMALL)
    window.wait_for(re.compile(rf"RES MB.*WHERE.*\n.* \d{{3,}} .*{line}"))
    window.wait_for("finished")
    window.press("p")
    window.wait_for(re.compile(rf"AT PEAK.*\n +(9\d\d|1\d\d\d) +{line}.*\n +from orders.py:"))


def test_a_blocked_event_loop(pytop, python, terminal, folder):
    service = folder / "service.py"
    window = terminal(pytop, python, "service.py", cwd=folder, size=SMALL)
    window.wait_for(f"event loop blocked at {at(service, 'block')}")
    window.press("7")
    window.wait_for(re.compile(rf"^ +(4\d|50) .*{at(service, 'idle')}", re.M))
    window.press("Enter")
    screen = window.wait_for("Called from")
    assert "hand_out: " in screen.selected() and re.search(r"Loop +blocked \d+ time", screen.text)
