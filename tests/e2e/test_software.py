"""Real software from PyPI behaves as usual, and its profile has the right line.

`make test-software` runs these in an environment that has the packages.
"""

import os
import pwd
import shutil
import signal
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest
from harness import about_megabytes, about_seconds

pytestmark = pytest.mark.software

BIN = Path(sys.executable).parent
TRUTH = sorted(Path(__file__).parents[1].glob("checks/truth/software/[!_]*.py"))
REQUESTS = ["/"] * 12
BURNT_S = 0.05 * len(REQUESTS)
FLASK_APP = """
    import os
    from burn import burn
    from flask import Flask

    app = Flask(__name__)

    @app.get("/")
    def index():
        burn(0.05)  # @handler
        return f"user {os.getuid()}"
"""


def assert_served(result, app, reply):
    assert result.run.stdout == [reply] * len(REQUESTS)
    assert result.total("cpu_s", app, "handler") == pytest.approx(BURNT_S, rel=0.15)


@pytest.mark.parametrize("truth", TRUTH, ids=lambda path: path.stem)
def test_figures_match_what_the_program_measured(run, root, pytop, truth):
    check = run(sys.executable, root / "tests/checks/accuracy.py", "--pytop", pytop, truth)
    assert check.returncode == 0, check.stdout + check.stderr


def test_a_pybind11_extension_that_allocates_without_the_gil(profile, program, run):
    import pybind11

    source = program(
        """
        #include <pybind11/pybind11.h>
        #include <vector>

        static thread_local std::vector<std::vector<char>> scratch;
        static std::vector<std::vector<char>> kept;

        static size_t fill(bool keep)
        {
            pybind11::gil_scoped_release released;
            auto &blocks = keep ? kept : scratch;
            for (int n = 0; n < 6400; n++)
                blocks.emplace_back(8192, 'x');
            scratch.clear();
            return blocks.size();
        }

        PYBIND11_MODULE(blocks, module) { module.def("fill", &fill); }
        """,
        "blocks.cpp",
    )
    includes = [f"-I{pybind11.get_include()}", f"-I{sysconfig.get_path('include')}"]
    built = run("c++", "-std=c++17", "-shared", "-fPIC", *includes, source, "-o", "blocks.so")
    assert built.returncode == 0, built.stderr
    script = program("""
        import blocks, threading

        def churn():
            for _ in range(10):
                blocks.fill(False)  # @churn

        threads = [threading.Thread(target=churn) for _ in range(3)]
        for thread in threads:
            thread.start()
        print(blocks.fill(True))  # @keep
        for thread in threads:
            thread.join()
    """)
    result = profile(sys.executable, script)
    assert result.run.stdout == "6400\n"
    assert result.total("live_bytes", script, "keep") == about_megabytes(50)
    assert result.total("alloc_bytes", script, "churn") == about_megabytes(1500)
    assert result.total("live_bytes", script, "churn") == about_megabytes(0)
    assert result.total("python_alloc_bytes", script, "churn") == about_megabytes(0)


def test_django_with_sqlite(serve, program):
    site = program("""
        import sys, time
        from django.conf import settings
        from django.core.management import execute_from_command_line
        from django.db import connection
        from django.http import HttpResponse
        from django.urls import path

        settings.configure(
            ROOT_URLCONF=__name__,
            ALLOWED_HOSTS=["127.0.0.1"],
            SECRET_KEY="for this test",
            DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "site.db"}},
        )
        QUERY = '''WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000)
                   SELECT sum(i % 7) FROM n'''

        def report(request):
            with connection.cursor() as cursor:
                start = time.thread_time()
                (total,) = cursor.execute(QUERY).fetchone()  # @query
                return HttpResponse(f"{total} {time.thread_time() - start}")

        urlpatterns = [path("", report)]
        execute_from_command_line(sys.argv)
    """)
    result = serve(sys.executable, site, "runserver", "127.0.0.1:{port}", paths=REQUESTS)
    totals, times = zip(*(reply.split() for reply in result.run.stdout))
    assert set(totals) == {"599997"}
    assert result.total("native_s", site, "query") == pytest.approx(sum(map(float, times)), 0.15)


def test_scipy_sparse(profile, program):
    script = program("""
        import time
        from scipy.sparse import csr_matrix  # @import
        import numpy as np

        band = csr_matrix(np.tri(400))
        start = time.thread_time()
        while time.thread_time() - start < 1:
            square = band @ band  # @product
        print(square.nnz, time.thread_time() - start)
    """)
    result = profile(sys.executable, script, env={"OPENBLAS_NUM_THREADS": 1})
    entries, seconds = result.run.stdout.split()
    assert entries == "80200"
    assert result.total("native_s", script, "product") == about_seconds(float(seconds))
    assert result.total("cpu_s", script, "import") > 0
    assert result.total("leak_likelihood", script, "import") < 0.95


def test_sanic_with_workers(serve, program):
    app = program(
        """
        from burn import burn
        from sanic import Sanic, text

        app = Sanic("shop")

        @app.get("/")
        async def index(request):
            burn(0.05)  # @handler
            return text("hello")
        """,
        "app.py",
    )
    options = ["--host", "127.0.0.1", "--port", "{port}", "--workers", "2"]
    result = serve(BIN / "sanic", "app:app", *options, paths=REQUESTS)
    assert_served(result, app, "hello")
    assert len(result.processes) >= 3


@pytest.mark.parametrize(
    "options", [[], ["--preload"], ["--worker-class", "gevent"]], ids=["sync", "preload", "gevent"]
)
def test_gunicorn(serve, program, options):
    app = program(FLASK_APP, "app.py")
    command = [BIN / "gunicorn", "-w", "2", "-b", "127.0.0.1:{port}", *options, "app:app"]
    result = serve(*command, paths=REQUESTS)
    assert_served(result, app, f"user {os.getuid()}")
    assert (result.run.returncode, len(result.processes)) == (0, 3)


@pytest.mark.skipif(os.getuid() != 0, reason="only root can change user")
def test_gunicorn_workers_that_drop_privileges(serve, program):
    # The workers cannot read root's environment or tmp_path, so they get a folder of their own
    # and have everything imported beforehand.
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        app = program(FLASK_APP + "    app.test_client().get('/missing')", Path(folder, "app.py"))
        options = ["--user", "nobody", "--preload", "--chdir", folder, "-b", "127.0.0.1:{port}"]
        result = serve(BIN / "gunicorn", "-w", "2", *options, "app:app", paths=REQUESTS)
        assert_served(result, app, f"user {pwd.getpwnam('nobody').pw_uid}")


def test_uvicorn_with_uvloop(serve, program):
    app = program(
        """
        import asyncio
        from burn import burn

        async def app(scope, receive, send):
            await asyncio.sleep(0.001)
            burn(0.05)  # @handler
            loop = type(asyncio.get_running_loop()).__module__
            await send({"type": "http.response.start", "status": 200})
            await send({"type": "http.response.body", "body": loop.encode()})
        """,
        "app.py",
    )
    options = ["--host", "127.0.0.1", "--port", "{port}", "--loop", "uvloop", "--lifespan", "off"]
    assert_served(serve(BIN / "uvicorn", "app:app", *options, paths=REQUESTS), app, "uvloop")


@pytest.mark.parametrize("build", ["embedded", "plugin"])
def test_uwsgi(serve, program, build):
    app = program(
        """
        from burn import burn

        def application(environ, start_response):
            burn(0.05)  # @handler
            start_response("200 OK", [("Content-Length", "5")])
            return [b"hello"]
        """,
        "app.py",
    )
    uwsgi = [BIN / "uwsgi"] if build == "embedded" else ["/usr/bin/uwsgi", "--plugin", "python3"]
    options = ["--http-socket", "127.0.0.1:{port}", "--master", "--processes", "2"]
    result = serve(*uwsgi, *options, "--wsgi-file", app, paths=REQUESTS, stop=signal.SIGINT)
    assert_served(result, app, "hello")


@pytest.mark.parametrize("threads", [1, 3])
def test_uwsgi_with_apps_mounted_in_interpreters_of_their_own(serve, program, threads):
    text = """
        from burn import burn

        def application(environ, start_response):
            burn(0.25)  # @handler
            start_response("200 OK", [("Content-Length", "5")])
            return [b"hello"]
    """
    apps = {name: program(text, f"{name}.py") for name in ("first", "second", "third")}
    mounts = [f"--mount=/{name}={app}" for name, app in apps.items()]
    options = ["--http-socket", "127.0.0.1:{port}", "--master", "--manage-script-name"]
    paths = [f"/{name}/" for name in apps] * 3
    words = [BIN / "uwsgi", *options, f"--threads={threads}", *mounts]
    result = serve(*words, paths=paths, stop=signal.SIGINT)
    for app in apps.values():
        assert result.total("cpu_s", app, "handler") == about_seconds(0.75)
        assert result.total("wait_io_s", app) < 0.1, "a thread that is idle is on no line"


@pytest.mark.parametrize("parallel", [False, True])
def test_numba(profile, program, parallel):
    script = program(f"""
        import math, time, numba
        @numba.njit(parallel={parallel})
        def sines(count):
            total = 0.0
            for i in numba.prange(count):
                total += math.sin(i)
            return total
        sines(1)
        began = time.process_time()
        sines(50_000_000)  # @call
        print(time.process_time() - began)
    """)
    result = profile(BIN / "python", script)
    assert result.total("native_s", script, "call") == about_seconds(float(result.run.stdout))


def test_pytest(profile, program):
    tests = program(
        """
        from burn import burn

        def test_slow(capfd):
            burn(0.4)  # @slow
            assert capfd.readouterr() == ("", "")

        def test_wrong():
            assert 1 + 1 == 3
        """,
        "test_things.py",
    )
    result = profile(BIN / "pytest", "-q", tests, status=1)
    assert "1 failed, 1 passed" in result.run.stdout
    assert result.total("cpu_s", tests, "slow") == about_seconds(0.4)


@pytest.fixture
def job(program):
    return program("""
        import sys
        from burn import burn
        burn(0.3)  # @job
        sys.exit(int(sys.argv[1]))
    """)


def test_through_uv_run(profile, job, tmp_path):
    command = [BIN / "uv", "run", "--offline", "--no-project", "--python", sys.executable]
    result = profile(*command, job, "4", status=4, env={"UV_CACHE_DIR": tmp_path / "cache"})
    assert result.total("cpu_s", job, "job") == about_seconds(0.3)


def test_through_a_shell_script(profile, program, job):
    script = program(f'#!/bin/sh\ncd /\n"{sys.executable}" "$@" | cat\n', "start.sh")
    script.chmod(0o755)
    assert profile(script, job, "0").total("cpu_s", job, "job") == about_seconds(0.3)


@pytest.mark.skipif(not shutil.which("pyenv"), reason="pyenv is not installed")
def test_through_a_pyenv_shim(profile, run, job, tmp_path):
    env = {"PYENV_ROOT": tmp_path / "pyenv", "PYENV_VERSION": "tested"}
    (tmp_path / "pyenv/versions").mkdir(parents=True)
    (tmp_path / "pyenv/versions/tested").symlink_to(sys.prefix)
    assert run("pyenv", "rehash", env=env).returncode == 0
    result = profile(tmp_path / "pyenv/shims/python", job, "4", status=4, env=env)
    assert result.total("cpu_s", job, "job") == about_seconds(0.3)
    assert len(result.processes) == 1
