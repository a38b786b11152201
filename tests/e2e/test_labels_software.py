"""Labels of real frameworks, against the clocks of the program that uses them."""

import sys
import textwrap

import pytest
from harness import about_megabytes, about_seconds
from harness.labelled import seconds

pytestmark = pytest.mark.software

agent_only = pytest.mark.parametrize("labelled", ["agent"], indirect=True)

CLOCKS = """
import asyncio, collections, contextlib

cpu, wall = collections.Counter(), collections.Counter()
# Suspended tasks are counted every 0.4 s.
SLOW_S = 4.5

@contextlib.contextmanager
def timed(counter, name):
    clock = time.process_time if counter is cpu else time.perf_counter
    began = clock()
    yield
    counter[name] += clock() - began

async def drive(get, busy, slow):
    async def call(counter, route, url):
        with timed(counter, route):
            await get(url)

    for url in busy.values():
        await get(url.format(0))
    ready()
    waiting = [asyncio.create_task(call(wall, route, url)) for route, url in slow.items()]
    await asyncio.sleep(0.1)
    for number in range(1, 5):
        for route, url in busy.items():
            await call(cpu, route, url.format(number))
    await asyncio.gather(*waiting)

def work(number):
    burn(0.1 if int(number) else 0)

async def drive_asgi(app, busy, slow):
    import httpx

    async def get(url):
        (await client.get(url)).raise_for_status()

    transport = httpx.ASGITransport(app)
    async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
        await drive(get, busy, slow)
"""
DJANGO = """
import django
from django.conf import settings
from django.http import HttpResponse
from django.urls import include, path, re_path

def after(get_response):
    def middleware(request):
        response = get_response(request)
        work(request.GET.get("after", 0))
        return response
    return middleware

settings.configure(
    ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="k", MIDDLEWARE=MIDDLEWARE,
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "DIRS": ["."]}],
)
django.setup()
"""


@pytest.fixture
def check(labelled):
    """check(kind, *texts) compares those labels with the program's clocks; gives the profile."""

    def compare(kind, *texts, mounts=()):
        text = "\n".join([CLOCKS, *map(textwrap.dedent, texts), "print(json.dumps([cpu, wall]))"])
        result, (cpu, wall) = labelled(sys.executable, text)
        labels = result.labels(kind)
        # A sample can fall inside a mount before its route is found.
        assert set(labels) - set(mounts) == {*cpu, *wall}
        assert {name: seconds(labels[name], "cpu_s") for name in cpu} == {
            name: about_seconds(truth) for name, truth in cpu.items()
        }
        assert {name: seconds(labels[name], "cpu_s", "wait_s", "await_s") for name in wall} == {
            name: about_seconds(truth) for name, truth in wall.items()
        }
        return result

    return compare


@agent_only
def test_django_with_middleware_and_lazy_templates(check, program):
    program("{{ view.work }}{% include 'row.html' %}", "book.html")
    program("{{ view.work }}", "row.html")
    result = check(
        "endpoint",
        "MIDDLEWARE = ['django.middleware.common.CommonMiddleware', '__main__.after']",
        DJANGO,
        """
        from django.test import Client
        from django.views.generic import TemplateView

        class Book(TemplateView):
            template_name = "book.html"
            def work(self):
                work(self.kwargs["id"])

        def plain(request):
            return HttpResponse()

        urlpatterns = [
            path("shop/", include([path("books/<int:id>", Book.as_view())])),
            path("", plain),
            re_path("^old/[0-9]+$", plain),
        ]
        urls = {
            "/shop/books/<int:id>": "/shop/books/{}",
            "/": "/?after={}",
            "^old/[0-9]+$": "/old/{0}?after={0}",
        }
        client = Client()
        for number in range(5):
            for route, url in urls.items():
                with timed(cpu if number else wall.copy(), route):
                    assert client.get(url.format(number)).status_code == 200
        """,
    )
    templates = result.labels("template")
    assert seconds(templates["book.html"], "cpu_s") == about_seconds(0.8)
    assert seconds(templates["row.html"], "cpu_s") == about_seconds(0.4)


@pytest.mark.parametrize(
    ("labelled", "middleware"),
    [("agent", []), ("agent", ["__main__.after"])],
    indirect=["labelled"],
)
def test_django_under_asgi(check, middleware):
    result = check(
        "endpoint",
        f"MIDDLEWARE = {['django.middleware.common.CommonMiddleware', *middleware]}",
        DJANGO,
        """
        from django.core.asgi import get_asgi_application

        def in_thread(request, id):
            return HttpResponse(work(id))
        async def on_loop(request, id):
            return HttpResponse(work(id))
        def sleeps(request):
            return HttpResponse(time.sleep(SLOW_S))
        async def awaits(request):
            return HttpResponse(await asyncio.sleep(SLOW_S))

        urlpatterns = [
            path("thread/<id>", in_thread), path("loop/<id>", on_loop),
            path("sleeps", sleeps), path("awaits", awaits),
        ]
        busy = {"/thread/<id>": "/thread/{}", "/loop/<id>": "/loop/{}"}
        slow = {"/sleeps": "/sleeps", "/awaits": "/awaits"}
        asyncio.run(drive_asgi(get_asgi_application(), busy, slow))
        """,
    )
    assert result.labels("endpoint")["/sleeps"]["wait_s"] == about_seconds(4.5)
    assert result.labels("endpoint")["/awaits"]["await_s"] == about_seconds(4.5)


def test_flask_and_jinja(check, program):
    program("{{ work(id) }}", "templates/book.html")
    result = check(
        "endpoint",
        """
        from flask import Blueprint, Flask, render_template, request

        app, shop = Flask(__name__), Blueprint("shop", __name__, url_prefix="/shop")

        @shop.get("/books/<int:id>")
        def book(id):
            return render_template("book.html", work=work, id=id)

        @app.get("/hooks/<int:id>")
        def hooks(id):
            kept.append(bytearray(id << 22))
            return ""

        @app.before_request
        def before():
            work(request.args.get("before", 0))

        app.register_blueprint(shop)
        kept, client = [], app.test_client()
        urls = {
            "/shop/books/<int:id>": "/shop/books/{}",
            "/hooks/<int:id>": "/hooks/{0}?before={0}",
        }
        for number in range(5):
            for route, url in urls.items():
                with timed(cpu if number else wall.copy(), route):
                    assert client.get(url.format(number)).status_code == 200
            if not number:
                ready()
        """,
    )
    assert seconds(result.labels("template")["book.html"], "cpu_s") == about_seconds(0.4)
    hooks = result.labels("endpoint")["/hooks/<int:id>"]
    if "live_bytes" in result.lines[0]:
        assert hooks["live_bytes"] == about_megabytes(40)


def test_fastapi_with_routers_mounts_threads_and_middleware(check):
    result = check(
        "endpoint",
        """
        from fastapi import APIRouter, FastAPI

        app, mounted, router = FastAPI(), FastAPI(), APIRouter(prefix="/books")

        @app.middleware("http")
        async def after(request, call_next):
            response = await call_next(request)
            work(request.query_params.get("after", 0))
            return response

        @router.get("/{id}")
        def book(id: int): work(id)

        @router.get("/{id}/cover")
        async def cover(id: int): pass

        @mounted.get("/users/{id}")
        def user(id: int): work(id)

        @app.get("/sleeps")
        def sleeps(): time.sleep(SLOW_S)

        @app.get("/awaits")
        async def awaits(): await asyncio.sleep(SLOW_S)

        app.include_router(router, prefix="/shop")
        app.mount("/tenants/{tenant}", mounted)
        busy = {
            "/shop/books/{id}": "/shop/books/{}",
            "/shop/books/{id}/cover": "/shop/books/{0}/cover?after={0}",
            "/tenants/{tenant}/users/{id}": "/tenants/t{0}/users/{0}",
        }
        asyncio.run(drive_asgi(app, busy, {"/sleeps": "/sleeps", "/awaits": "/awaits"}))
        """,
        mounts=["/tenants/{tenant}"],
    )
    assert result.labels("endpoint")["/sleeps"]["wait_s"] == about_seconds(4.5)
    assert result.labels("endpoint")["/awaits"]["await_s"] == about_seconds(4.5)


@agent_only
def test_starlette_with_mounts_and_a_thread_that_lets_go_of_the_gil(check):
    check(
        "endpoint",
        """
        import hashlib
        from starlette.applications import Starlette
        from starlette.responses import Response
        from starlette.routing import Mount, Route

        async def on_loop(request):
            return Response(work(request.path_params["id"]))

        def in_thread(request):
            hashlib.pbkdf2_hmac("sha512", b"", b"", 200_000 if request.path_params["id"] else 1)
            return Response()

        hashes = Mount("/hash", routes=[Route("/{id:int}", in_thread)])
        inner = [Route("/{id:int}", on_loop), hashes]
        app = Starlette(routes=[Mount("/v1", routes=inner), Route("/other/{id:int}", in_thread)])
        busy = {f"{part}/{{id:int}}": part + "/{}" for part in ("/v1", "/v1/hash", "/other")}
        asyncio.run(drive_asgi(app, busy, {}))
        """,
        mounts=["/v1", "/v1/hash"],
    )


@agent_only
def test_aiohttp(check):
    check(
        "endpoint",
        """
        from aiohttp import web
        from aiohttp.test_utils import TestClient, TestServer

        @web.middleware
        async def before(request, handler):
            work(request.query.get("before", 0))
            return await handler(request)

        async def book(request):
            work(request.match_info.get("id", 0))
            return web.Response()

        async def awaits(request):
            await asyncio.sleep(SLOW_S)
            return web.Response()

        async def main():
            app, shop = web.Application(middlewares=[before]), web.Application()
            shop.router.add_get("/books/{id:[0-9]+}", book)
            app.add_subapp("/shop", shop)
            app.add_routes([web.get("/plain", book), web.get("/awaits", awaits)])
            async with TestClient(TestServer(app), raise_for_status=True) as client:
                busy = {"/shop/books/{id}": "/shop/books/{}", "/plain": "/plain?before={}"}
                await drive(client.get, busy, {"/awaits": "/awaits"})

        asyncio.run(main())
        """,
    )


@agent_only
def test_sanic(check):
    check(
        "endpoint",
        """
        import aiohttp, socket
        from sanic import Blueprint, Sanic, text

        app, shop = Sanic("shop", configure_logging=False), Blueprint("shop", url_prefix="/shop")

        @shop.get("/books/<id:int>")
        async def book(request, id):
            return text(str(work(id)))

        @app.get("/")
        async def awaits(request):
            return text(str(await asyncio.sleep(SLOW_S)))

        @app.after_server_start
        async def start(app):
            app.add_task(main())

        async def main():
            address = "http://%s:%d" % listener.getsockname()
            try:
                async with aiohttp.ClientSession(address, raise_for_status=True) as client:
                    await drive(client.get, {"/shop/books/<id:int>": "/shop/books/{}"}, {"/": "/"})
            finally:
                app.stop()

        app.blueprint(shop)
        listener = socket.create_server(("127.0.0.1", 0))
        app.run(sock=listener, single_process=True, motd=False)
        """,
    )


@agent_only
def test_celery(check):
    result = check(
        "job",
        """
        from celery import Celery
        from celery.contrib.testing.worker import start_worker

        app = Celery("shop", broker="memory://", backend="cache+memory://")
        app.conf.broker_transport_options = {"polling_interval": 0.05}

        @app.task(name="shop.invoice")
        def invoice():
            with timed(cpu, "shop.invoice"):
                burn(0.1)

        @app.task(name="shop.mail")
        def mail():
            with timed(wall, "shop.mail"):
                time.sleep(1)

        with start_worker(app, perform_ping_check=False):
            for job in [task.delay() for task in [invoice] * 6 + [mail]]:
                job.get(interval=0.2)
        """,
    )
    assert {name: row["calls"] for name, row in result.labels("job").items()} == {
        "shop.invoice": 6,
        "shop.mail": 1,
    }


@agent_only
def test_rq(check, program):
    program(
        "from __main__ import *\ndef invoice():\n with timed(cpu, 'jobs.invoice'): burn(0.2)",
        "jobs.py",
    )
    result = check(
        "job",
        """
        from fakeredis import FakeStrictRedis
        from rq import Queue, SimpleWorker

        queue = Queue(connection=FakeStrictRedis())
        for _ in range(3):
            queue.enqueue("jobs.invoice")
        SimpleWorker([queue], connection=queue.connection).work(burst=True, logging_level="ERROR")
        """,
    )
    assert result.labels("job")["jobs.invoice"]["calls"] == 3


def test_pytest_with_parameters_fixtures_and_unittest(profile, program):
    program(
        """
        import unittest, pytest
        from burn import burn

        @pytest.fixture
        def database():
            burn(0.2)
            yield
            burn(0.2)

        @pytest.mark.parametrize("seconds", [0.1, 0.4])
        def test_query(database, seconds):
            burn(seconds)

        class Old(unittest.TestCase):
            def test_style(self):
                burn(0.3)
        """,
        "test_shop.py",
    )
    tests = profile(sys.executable, "-m", "pytest", "-q", "test_shop.py").labels("test")
    assert {name: seconds(row, "cpu_s") for name, row in tests.items()} == {
        "test_shop.py::test_query[0.1]": about_seconds(0.5),
        "test_shop.py::test_query[0.4]": about_seconds(0.8),
        "test_shop.py::Old::test_style": about_seconds(0.3),
    }
