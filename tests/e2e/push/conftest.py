"""Stores on loopback, and a pytop that pushes to them."""

import contextlib
import os

import pytest


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OTEL_", "SSL_CERT_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def open_store():
    """open_store(protocol, **options) gives a Store, which must find no fault in any request."""
    from stores import Store  # Its packages are only in the environment of `make test-push`.

    with contextlib.ExitStack() as stack:
        yield lambda *words, **options: stack.enter_context(Store(*words, **options))


@pytest.fixture(params=["pyroscope", "otlp"])
def store(request, open_store):
    return open_store(request.param)


@pytest.fixture
def otlp(open_store):
    return open_store("otlp")


@pytest.fixture
def pyroscope(open_store):
    return open_store("pyroscope")


@pytest.fixture
def push(pytop, run, python):
    """push(store, *options, code=...) runs a brief program, and gives what pytop said."""

    def run_pushing(store, *options, code="import time; time.sleep(0.1)", **settings):
        ended = run(pytop, "-q", *store.option, *options, python, "-c", code, **settings)
        assert ended.returncode == 0, ended.stderr
        return ended.stderr

    return run_pushing
