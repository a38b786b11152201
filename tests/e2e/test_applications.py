"""An application that is installed in site-packages is your code, and its runner is not."""

import sys
from pathlib import Path

import pytest
from harness import Profile, about_seconds
from harness.outside import needs_ptrace

BIN = Path(sys.executable).parent
WORK = """
import json, time

def work(seconds=0.2):
    end = time.thread_time() + seconds
    while time.thread_time() < end: json.dumps([0] * 99, indent=1)  # @work
"""
WSGI = """
from shop.work import work

def app(environ, start_response):
    work()
    start_response("200 OK", [])
    return [b"done"]
"""
ASGI = """
from shop.work import work

async def app(scope, receive, send):
    work()
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": b"done"})
"""
FLASK = """
import flask
from shop.work import work

app = flask.Flask(__name__)
app.get("/")(lambda: work() or "done")
"""


@pytest.fixture
def shop(program, tmp_path, monkeypatch):
    """The installed module whose line should pay."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"))
    for name, text in {"__init__": "", "wsgi": WSGI, "asgi": ASGI, "web": FLASK}.items():
        program(text, f"site-packages/shop/{name}.py")
    return program(WORK, "site-packages/shop/work.py")


@pytest.fixture
def console_script(program, python, shop):
    """console_script(text) installs shop.cli with that text, and its script as pip writes it."""

    def install(text):
        program(text, "site-packages/shop/cli.py")
        program("", "env/pyvenv.cfg")
        entry = program(
            f"""
            #!{python}
            import sys
            from shop.cli import main
            if __name__ == "__main__":
                sys.exit(main())
            """,
            "env/bin/till",
        )
        entry.chmod(0o755)
        return entry

    return install


def assert_shop_pays(result, shop, seconds=0.2):
    assert result.total("cpu_s", shop, "work") == about_seconds(seconds)
    installed = {
        row["file"] for row in result.lines if row["yours"] and "-packages/" in row["file"]
    }
    assert all("/shop/" in file for file in installed), installed


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_console_script_and_its_workers(profile, console_script, shop, method):
    console_script(f"""
        import multiprocessing
        from shop.work import work
        def main():
            worker = multiprocessing.get_context("{method}").Process(target=work)
            worker.start()
            worker.join()
    """)
    assert_shop_pays(profile("env/bin/till"), shop)


def test_stored_files_keep_what_was_yours(profile, console_script, shop, pytop, run, tmp_path):
    entry = console_script("from shop.work import work as main")
    profile("-o", "run.pytop", "-o", "run.json", entry)
    entry.unlink()
    for stored in ("run.pytop", "run.json"):
        assert run(pytop, "--open", stored, "-o", "again.json").returncode == 0
        rows = Profile(tmp_path / "again.json").rows(shop, "work")
        assert [row["yours"] for row in rows] == [True]


@needs_ptrace
@pytest.mark.parametrize("moves", [False, True])
def test_a_running_console_script(spawn, watch, console_script, shop, moves):
    """Once it has changed directory, its command no longer leads to the script."""
    console_script(f"""
        import os
        from shop.work import work
        def main():
            os.chdir("{"/" if moves else "."}")
            print("ready", flush=True)
            work(600)
    """)
    watcher = watch(spawn("env/bin/till").pid)
    watcher.until(
        lambda seen: seen.share("cpu_s", shop) > 0.9 if seen.total("cpu_s") else 0, "shop"
    )


def test_manage_py_names_its_project(profile, program, python, shop):
    script = program(
        """
        import importlib, os
        os.environ.setdefault(
            "DJANGO_SETTINGS_MODULE", "shop.settings"
        )
        importlib.import_module("shop.work").work()
        """,
        "manage.py",
    )
    assert_shop_pays(profile(python, script.name), shop)


def test_y_moves_past_costs_to_a_package_and_back(profile, program, python, shop, pytop, terminal):
    script = program("from shop.work import work\nwork(0.3)  # calls the shop\n")
    profile("-o", "run.pytop", python, script)
    window = terminal(pytop, "--open", "run.pytop", size=(80, 24))
    window.wait_for("# calls the shop")
    window.press("a", "/")
    window.type("work.py:5")
    window.press("Enter", "y")
    window.wait_for("Now your code: shop")
    window.press("a")
    screen = window.wait_for(lambda screen: "encoder.py" not in screen)
    assert screen.row("work.py:5") == screen.row("SOURCE") + 1
    assert "# calls the shop" not in screen
    window.press("?", "G")
    window.wait_for("yours: shop")
    window.press("?", "y")
    window.wait_for("No longer your code: shop")
    window.wait_for("# calls the shop")


@pytest.mark.software
@pytest.mark.parametrize(
    "command",
    [
        "gunicorn -w 1 -b 127.0.0.1:{port} -k sync shop.wsgi:app",
        "gunicorn -b 127.0.0.1:{port} -c settings.py",
        "python -m uvicorn --port {port} --lifespan off --workers 2 shop.asgi:app",
        "uwsgi --http-socket 127.0.0.1:{port} --master --die-on-term --module shop.wsgi:app",
        "uwsgi --http-socket 127.0.0.1:{port} --master --die-on-term settings.ini",
        "flask --app shop.web run --port {port}",
    ],
)
def test_a_server_names_its_application(serve, program, shop, command):
    program('wsgi_app = "shop.wsgi:app"\n', "settings.py")
    program("[uwsgi]\nmodule = shop.wsgi:app\n", "settings.ini")
    name, *words = command.split()
    assert_shop_pays(serve(BIN / name, *words, paths=["/"] * 2), shop, 0.4)


@pytest.mark.software
def test_the_environment_names_a_django_project(profile, program, shop):
    program(
        "SECRET_KEY = 'k'\nfrom shop.work import work\nwork()", "site-packages/shop/settings.py"
    )
    result = profile(BIN / "django-admin", "check", env={"DJANGO_SETTINGS_MODULE": "shop.settings"})
    assert_shop_pays(result, shop)


@pytest.mark.software
def test_celery_names_its_application(profile, program, shop):
    program(
        """
        import os, signal
        from celery import Celery, signals
        from shop.work import work

        app = Celery(broker="memory://")
        main = os.getpid()

        @app.task
        def job():
            work()
            os.kill(main, signal.SIGTERM)

        @signals.worker_ready.connect
        def send(**_):
            job.delay()
        """,
        "site-packages/shop/tasks.py",
    )
    assert_shop_pays(profile(BIN / "celery", "-A", "shop.tasks", "worker", "-c", "1"), shop)
