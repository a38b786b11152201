"""Stores that are down, slow or unwilling."""

import itertools
import re
import subprocess
import time
from email.utils import formatdate

import pytest
from harness import Profile, running, wait_until

pytestmark = pytest.mark.push

IDLE = "import sys; sum(range(10**7)); sys.stdin.read()"
OFTEN = "--push-interval=0.25"


@pytest.fixture
def pushing(pytop, python, tmp_path):
    """pushing(store) is a pytop whose program waits for the end of its input."""
    pipes = dict.fromkeys(["stdin", "stderr"], subprocess.PIPE)

    def start(store, *options):
        words = [pytop, "-q", *store.option, OFTEN, "-o", tmp_path / "run.json", *options]
        return running([*words, python, "-c", IDLE], text=True, **pipes)

    return start


def assert_nothing_is_lost(store, tmp_path):
    result = Profile(tmp_path / "run.json")
    wall_s = result.total("cpu_s") + result.total("wait_s")
    assert store.seconds("wall") == pytest.approx(wall_s, abs=0.001)
    starts = [each.start_ns for each in store.of("wall")]
    assert starts == sorted(set(starts))


@pytest.mark.parametrize("protocol", ["pyroscope", "otlp"])
def test_an_outage_loses_nothing_and_is_told_once(pushing, open_store, tmp_path, protocol):
    store = open_store(protocol, listening=False)
    with pushing(store) as process:
        assert re.search(r"push had to wait: .*onnect", process.stderr.readline())
        store.listen()
        assert process.communicate("") == (None, "")
    assert len(store.requests) > 5
    assert_nothing_is_lost(store, tmp_path)


RETRIED = [
    *itertools.product(["otlp"], [429, 502, 503, 504, "disconnect"]),
    *itertools.product(["pyroscope"], [408, 429, 500, 503, "disconnect"]),
]


@pytest.mark.parametrize(("protocol", "status"), RETRIED)
def test_a_passing_failure_is_retried_in_silence(push, open_store, protocol, status):
    store = open_store(protocol)
    store.answers = iter([status if status == "disconnect" else store.failure(status)])
    assert push(store) == ""
    assert store.requests[0].body == store.requests[1].body and store.profiles


FINAL = [
    *itertools.product(["otlp"], [400, 401, 408, 413, 500]),
    *itertools.product(["pyroscope"], [400, 401, 404, 501]),
]


@pytest.mark.parametrize(("protocol", "status"), FINAL)
def test_a_refusal_is_not_retried(push, open_store, protocol, status):
    store = open_store(protocol)
    store.answers = iter([store.failure(status, "not for you")])
    refusal, count = push(store).splitlines()
    assert refusal.endswith(f"push was refused: HTTP {status}, not for you")
    assert count.endswith("dropped 1 of 1 requests: 1 refused")
    assert len(store.requests) == 1


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_obeyed(pushing, store, tmp_path, form):
    def answers():
        wait = 2 if form == "seconds" else formatdate(time.time() + 4, usegmt=True)
        yield store.failure(429, Retry_After=wait)

    store.answers = answers()
    with pushing(store) as process:
        wait_until(lambda: store.requests)
        assert process.communicate("") == (None, "")
    assert store.requests[1].time - store.requests[0].time >= 2
    assert_nothing_is_lost(store, tmp_path)


def test_a_wait_beyond_the_exit_drops_the_rest(push, store):
    store.answers = iter([store.failure(503, "down for the night", Retry_After=3600)])
    cause, count = push(store).splitlines()
    assert cause.endswith("failed: HTTP 503, down for the night")
    assert count.endswith("dropped 1 of 1 requests: 1 unsent at exit")
    assert len(store.requests) == 1


def test_refusals_are_shown_once_and_counted(pushing, store):
    store.answers = (store.failure(400, f"profile {n} is bad") for n in itertools.count())
    with pushing(store) as process:
        assert process.stderr.readline().endswith("HTTP 400, profile 0 is bad\n")
        assert re.search(r"dropped 10 of \d+ requests so far", process.stderr.readline())
        (last,) = process.communicate("")[1].splitlines()
    count = len(store.requests)
    assert last.endswith(f"dropped {count} of {count} requests: {count} refused")
    assert process.returncode == 0


def test_the_report_does_not_repeat_a_refusal(pytop, run, python, otlp):
    otlp.answers = itertools.repeat(otlp.failure(401, "unknown tenant"))
    said = run(pytop, *otlp.option, OFTEN, python, "-c", "import time; time.sleep(1)").stderr
    assert "1 process" in said and said.count("unknown tenant") == 1


def test_a_viewer_tells_a_refusal_while_it_runs(pytop, python, spawn, socket_path, otlp):
    otlp.answers = iter([otlp.failure(403, "forbidden")])
    spawn(pytop, "-q", "--socket", socket_path, python, "-c", f"print(flush=True); {IDLE}")
    words = [pytop, "-q", "--attach", socket_path, *otlp.option, OFTEN]
    with running(words, stderr=subprocess.PIPE, text=True) as viewer:
        assert "HTTP 403, forbidden" in viewer.stderr.readline()
        viewer.terminate()
        (last,) = viewer.communicate()[1].splitlines()
    assert "dropped 1 of" in last


def test_a_store_that_hangs_holds_up_no_other(pushing, pyroscope, otlp, tmp_path):
    pyroscope.answers = itertools.repeat("hang")
    with pushing(pyroscope, *otlp.option) as process:
        wait_until(lambda: len(otlp.requests) > 3)
        cause, count = process.communicate("", timeout=60)[1].splitlines()
    assert process.returncode == 0 and len(pyroscope.requests) == 1
    assert cause == "pytop: Pyroscope push failed: no answer in time"
    assert count.endswith(f" {len(otlp.requests)} unsent at exit")
    assert_nothing_is_lost(otlp, tmp_path)


def test_a_partial_success_is_counted_and_not_retried(push, otlp):
    otlp.answers = iter([otlp.partial_success(2, "no room for memory")])
    refusal, count = push(otlp).splitlines()
    assert refusal.endswith("was refused in part: no room for memory")
    assert "dropped 2 profiles" in count and len(otlp.requests) == 1


def test_a_warning_drops_nothing(push, otlp):
    otlp.answers = iter([otlp.partial_success(0, "this route is going away")])
    (warning,) = push(otlp).splitlines()
    assert warning.endswith("got a warning: this route is going away")


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ((404, {"Content-Type": "text/plain"}, b"404 page not found\n"), "404 page not found"),
        ((400, {}, b"\x1b]0;title\x07 two\nlines \xff"), "\ufffd]0;title\ufffd two lines \ufffd"),
        ((400, {}, b"x" * 5_000_000), "x" * 300),
        ((200, {"Content-Type": "text/html"}, b"<h1>Sign in</h1>"), "a web page; check the URL"),
        ((307, {"Location": "/elsewhere"}, b""), "a redirect"),
    ],
    ids=["text", "controls", "huge", "page", "redirect"],
)
def test_an_answer_that_is_not_the_stores(push, store, answer, said):
    store.answers = iter([answer])
    refusal, _ = push(store).splitlines()
    assert said in refusal and len(refusal) < 600 and len(store.requests) == 1
