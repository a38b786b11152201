"""Leaks are remembered, with the types of what they hold."""

import pytest
from harness import about_megabytes, tagged_line

KINDS = """
    import abc, ctypes, datetime, time
    class Slotted:
        __slots__ = tuple("abcdefghijkl")
    class Plain:
        pass
    class Abstract(abc.ABC):
        __slots__ = tuple("abcdefgh")
    malloc = ctypes.CDLL(None).malloc
    STEPS, EACH = 110, 1000
    # Made first, so that no line grows a list.
    kept = [[None] * EACH for _ in range(STEPS * 7)]
    rows = iter(kept)
    for step in range(STEPS):
        a, b, c, d, e, f, g = (next(rows) for _ in range(7))
        for i in range(EACH):
            a[i] = Slotted()  # @Slotted
            b[i] = Plain()  # @Plain
            c[i] = Abstract()  # @Abstract
            d[i] = "%0100d" % i  # @str
            e[i] = datetime.datetime(2020, 1, 1, 0, 0, 0, i)  # @datetime.datetime
            f[i] = (i, i, i, i, i, i, i, i)  # @tuple
        g[0] = [float, str] * 4000  # @<unknown>
        malloc(60_000)  # @<native>
        time.sleep(0.05)
    print(STEPS * EACH)
"""


@pytest.mark.parametrize("options", [[], ["-X", "dev"]], ids=["plain", "dev"])
def test_types_are_named_and_counted(program, profile, python, options):
    path = program(KINDS)
    result = profile(python, *options, path)
    made = int(result.run.stdout)
    by_line = {leak["line"]: leak for leak in result.json["leaks"]}
    for name in ("Slotted", "Plain", "Abstract", "str", "datetime.datetime", "tuple"):
        leak = by_line[tagged_line(path, name)]
        counts = {kind["name"]: kind["count"] for kind in leak["types"]}
        # Lines share one stream of samples, and the last moment's blocks have not been read.
        assert counts[name] == pytest.approx(made, rel=0.35), leak
        assert leak["state"] == "growing"
    for name in ("<unknown>", "<native>"):
        first, *rest = by_line[tagged_line(path, name)]["types"]
        assert (first["name"], first["count"]) == (name, None)
        assert {kind["name"] for kind in rest} <= {"list", "int", "<unknown>", "<native>"}


def test_a_leak_in_an_allocator_of_its_own_is_found_once(program, profile, python):
    path = program("""
        import ctypes, mmap, time
        NORESERVE, STEP = 0x4000, 1 << 20
        arena = mmap.mmap(-1, 512 * STEP, mmap.MAP_PRIVATE | NORESERVE)
        start = ctypes.addressof(ctypes.c_char.from_buffer(arena))
        for step in range(200):
            ctypes.memset(start + step * STEP, 1, STEP)  # @leak
            time.sleep(0.03)
    """)
    result = profile(python, path)
    (leak,) = result.json["leaks"]
    assert (leak["line"], leak["types"][0]["name"]) == (tagged_line(path, "leak"), "<native>")
    assert leak["grown_bytes"] == about_megabytes(200)
    assert result.total("leak_likelihood", path, "leak") >= 0.95


FATES = """
    import collections, os, signal, time
    class Session:
        __slots__ = tuple("abcdefghijkl")
    def worker(work, then):
        if not (pid := os.fork()):
            for _ in range(120):
                work()
                time.sleep(0.05)
            then()
            os._exit(0)
        print(pid, flush=True)
        return pid
    def cache():
        recent.append([Session() for _ in range(2000)])  # @cache
    def churn():
        for _ in range(70):
            cache()
            time.sleep(0.05)
    def doomed():
        kept.append([Session() for _ in range(2000)])  # @doomed
    def paused():
        kept.append([Session() for _ in range(2000)])  # @paused
    kept, recent = [], collections.deque(maxlen=120)
    for pid in [
        worker(doomed, lambda: os.kill(os.getpid(), signal.SIGKILL)),
        worker(paused, lambda: time.sleep(3.5)),
        worker(cache, churn),
    ]:
        os.waitpid(pid, 0)
"""


def test_a_leak_is_remembered_everywhere(program, profile, python, pytop, run, terminal, tmp_path):
    path = program(FATES)
    result = profile("-o", "run.pytop", "-o", "run.html", python, path)
    doomed, paused, _ = map(int, result.run.stdout.split())
    leaks = sorted(result.json["leaks"], key=lambda leak: leak["line"])
    assert [(leak["line"], leak["pid"], leak["state"]) for leak in leaks] == [
        (tagged_line(path, "doomed"), doomed, "process_ended"),
        (tagged_line(path, "paused"), paused, "stopped"),
    ]
    for leak in leaks:
        assert leak["types"][0]["name"] == "Session"
        assert leak["types"][0]["count"] == pytest.approx(240_000, rel=0.15)
        assert leak["grown_bytes"] == about_megabytes(31)
    assert "then stopped" in (tmp_path / "run.html").read_text()
    for name in ("run.pytop", "profile-1.json"):
        assert profile("--open", name).json["leaks"] == result.json["leaks"]
        report = run(pytop, "--open", name).stdout
        assert f"then process {doomed} ended" in report
        assert "then stopped" in report
        assert "0,000 Session, " in report

    window = terminal(pytop, "--open", "run.pytop", size=(100, 40))
    alert = f"! leak at program.py:{tagged_line(path, 'doomed')}"
    assert "more in" not in window.wait_for(alert).line(alert)
    window.press("5")
    window.wait_for("then stopped")
    window.press("6", "/")
    window.type(str(paused))
    window.press("Enter", "Enter", "5")
    narrowed = window.wait_for(lambda screen: "then stopped" in screen and alert not in screen)
    assert f"process {doomed}" not in narrowed
