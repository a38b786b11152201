"""--dump of a running process, on every interpreter: stacks, waits, deadlocks, tasks and locals."""

import os
import signal

import pytest
from harness import tagged_line
from harness.outside import needs_ptrace

pytestmark = needs_ptrace

RINGS = """
    import contextlib
    a, b, c, d = (threading.Lock() for _ in range(4))
    r, s, guarded = threading.RLock(), threading.RLock(), threading.Condition()
    four = threading.Barrier(4).wait

    def transfer():
        try:
            with a:  # @took_a
                meet()
                try:
                    with b:  # @wants_b
                        pass
                except KeyError:
                    pass
        finally:
            pass

    def audit():
        with contextlib.nullcontext(), b:  # @took_b
            for _ in range(3):
                try:
                    raise ValueError
                except ValueError:
                    meet()
                    a.acquire()  # @wants_a

    def victim():
        while not a.locked():
            time.sleep(0.01)
        a.acquire()

    def second_victim():
        threads["victim"].join()

    def by_hand():
        r.acquire()
        four()
        with guarded:
            pass

    def joiner():
        with guarded:  # @took_guarded
            four()
            threads["joined"].join()

    def joined():
        four()
        with c:
            pass

    @contextlib.contextmanager
    def holding_c():
        with c:  # @took_c
            yield

    def wrapped():
        with holding_c():
            four()
            with r:
                pass

    def again():
        with d:
            with d:
                pass

    start(transfer, audit, victim, second_victim, by_hand, joiner, joined, wrapped, again)
    stay()
"""


def test_rings_of_every_kind_of_link(dump, hang, pytop, run):
    process, path = hang(RINGS)
    found = dump(
        "-p",
        process.pid,
        until=lambda found: (
            len(found.rings()) == 3 and found.threads["second_victim"].get("blocked_by_deadlock")
        ),
    )
    assert found.rings() == [
        {"again"},
        {"audit", "transfer"},
        {"by_hand", "joiner", "joined", "wrapped"},
    ]
    assert found.threads["victim"]["blocked_by_deadlock"]
    locks = {name: thread.get("lock") for name, thread in found.threads.items()}
    taken = {"transfer": "b", "audit": "a", "by_hand": "guarded", "joined": "c"}
    for name, lock in taken.items():
        assert locks[name]["taken_at"]["line"] == tagged_line(path, f"took_{lock}")
    assert (locks["wrapped"]["kind"], locks["wrapped"]["taken_at"]) == ("RLock", None)
    assert locks["joiner"]["owner"] == found.threads["joined"]["tid"]
    text = run(pytop, "-p", str(process.pid), "--dump").stdout
    wanted, took = (tagged_line(path, tag) for tag in ("wants_b", "took_b"))
    audit = found.threads["audit"]["tid"]
    assert f"Lock at program.py:{wanted}, which audit ({audit}) took at program.py:{took}" in text
    assert "the line that took it is unknown" in text


IMPORTS = """
    lock = threading.Lock()
    def importer():
        import slow  # @import
    def holder():
        with lock:
            meet()
            import slow
    start(importer, holder)
    stay()
"""

FINDER = """
    import sys
    lock = threading.Lock()
    class Finder:
        def find_spec(name, *rest):
            if name == "slow":
                meet()
                with lock:
                    pass
    sys.meta_path.insert(0, Finder)
    def importer():
        import slow  # @import
    def holder():
        with lock:
            meet()
            import colorsys
    start(importer, holder)
    stay()
"""


@pytest.mark.parametrize("text", [IMPORTS, FINDER], ids=["of_a_module", "of_the_interpreter"])
def test_a_ring_through_an_import_lock(dump, hang, program, text):
    program("import __main__\n__main__.meet()\nwith __main__.lock: pass", name="slow.py")
    process, path = hang(text)
    found = dump("-p", process.pid, until=lambda found: found.rings())
    assert found.rings() == [{"importer", "holder"}]
    lock = found.threads["holder"]["lock"]
    assert (lock["kind"], lock["taken_at"]["line"]) == ("import", tagged_line(path, "import"))


NOT_RINGS = """
    import queue
    from concurrent.futures import ThreadPoolExecutor
    a, b, c, d, busy, lent, mutex = (threading.Lock() for _ in range(7))
    pairs = [threading.Barrier(2).wait for _ in range(3)]
    condition = threading.Condition(mutex)

    def first_by_hand():
        a.acquire(); pairs[0](); b.acquire()
    def second_by_hand():
        b.acquire(); pairs[0](); a.acquire()
    def patient():
        with c:
            pairs[1](); d.acquire(timeout=500)
    def impatient():
        with d:
            pairs[1](); c.acquire()
    def worker():
        with busy:
            pairs[2](); time.sleep(500)
    def queued():
        pairs[2](); busy.acquire()
    def lender():
        with lent:
            lent.release(); meet(); meet(); lent.acquire()
    def borrower():
        meet(); lent.acquire(); meet(); time.sleep(500)
    def notified():
        with condition:
            start(keeper)
            condition.wait()
    def keeper():
        mutex.acquire(); start(latecomer); time.sleep(500)
    def latecomer():
        mutex.acquire()
    def consumer():
        queue.Queue().get()
    def flagged():
        threading.Event().wait()

    pool = ThreadPoolExecutor(1, "pool")
    pool.submit(int).result()
    start(first_by_hand, second_by_hand, patient, impatient, worker, queued, lender, borrower)
    start(notified, consumer, flagged)
    stay()
"""


def test_what_is_no_deadlock_or_cannot_be_shown_to_be_one(dump, hang):
    process, _ = hang(NOT_RINGS)
    words = {
        "first_by_hand": "a Lock whose owner is unknown",
        "second_by_hand": "a Lock whose owner is unknown",
        "patient": "holds, with a timeout",
        "impatient": "a Lock that patient",
        "queued": "a Lock that worker",
        "lender": "a Lock whose owner is unknown",
        "latecomer": "a Lock whose owner is unknown",
        "notified": "a Condition",
        "consumer": "an item from a Queue",
        "flagged": "an Event",
        "pool_0": "an idle pool worker",
    }
    found = dump("-p", process.pid, until=lambda d: all(d.waits(*pair) for pair in words.items()))
    assert found.rings() == []
    assert not any(thread.get("blocked_by_deadlock") for thread in found.threads.values())


def test_a_block_that_released_its_lock_owns_nothing(dump, hang):
    process, _ = hang("""
        lent, other, own = (threading.Lock() for _ in range(3))
        slots, three = threading.Semaphore(), threading.Barrier(3).wait
        def lender():
            with lent:
                lent.release(); meet(); three()
                other.acquire()
        def borrower():
            meet(); lent.acquire(); three(); time.sleep(500)
        def waiter():
            with other:
                three(); lent.acquire()
        def tidy():
            try:
                with own:
                    own.acquire()
            finally:
                slots.release()
        start(lender, borrower, waiter, tidy)
        stay()
    """)
    words = {"lender": "that waiter", "waiter": "owner is unknown", "tidy": "that tidy"}
    found = dump("-p", process.pid, until=lambda d: all(d.waits(*pair) for pair in words.items()))
    assert found.rings() == [{"tidy"}]


def test_a_task_that_awaits_with_a_lock_freezes_its_loop(dump, hang):
    process, path = hang("""
        import asyncio
        lock = threading.Lock()
        async def job():
            with lock:  # @took
                await asyncio.sleep(500)
        async def main():
            print("ready", flush=True)
            await asyncio.gather(job(), job())
        asyncio.run(main())
    """)
    found = dump("-p", process.pid, until=lambda found: found.rings())
    assert found.threads["MainThread"]["lock"]["taken_at"]["line"] == tagged_line(path, "took")


def test_a_ring_through_the_wait_at_exit(dump, hang):
    process, _ = hang("""
        lock = threading.RLock()
        lock.acquire()
        def daemon(): lock.acquire()
        start(daemon)
        threading.Thread(target=time.sleep, args=[500]).start()
        threading.Thread(target=lock.acquire, name="worker").start()
        print("ready", flush=True)
    """)
    found = dump("-p", process.pid, until=lambda found: found.rings())
    assert found.rings() == [{"MainThread", "worker"}]


def test_locks_that_are_only_fought_over_never_make_a_ring(dump, hang):
    process, _ = hang("""
        import sys
        sys.setswitchinterval(1e-4)
        a, b, gate = threading.Lock(), threading.RLock(), threading.Lock()
        def forth():
            while True:
                with gate, a, b: time.sleep(0)
        def back():
            while True:
                with gate, b, a: time.sleep(0)
        def only_a():
            while True:
                with a: time.sleep(0)
        start(forth, back, only_a)
        stay()
    """)
    for _ in range(12):
        found = dump("-p", process.pid)
        assert found.rings() == []
        for name in ("forth", "back", "only_a"):
            thread = found.threads[name]
            assert thread.get("moved") or thread["frames"][0]["function"] == name


def test_a_lock_that_a_fork_left_without_its_owner(dump, hang):
    process, _ = hang("""
        import os
        lock = threading.RLock()
        def holder():
            with lock:
                meet(); time.sleep(500)
        start(holder)
        meet()
        if not os.fork():
            lock.acquire()
        stay()
    """)

    def child_waits(found):
        return "left behind by a fork" in found.json["processes"][1]["threads"][0]["waits_for"]

    assert dump("-p", process.pid, until=child_waits).process["pid"] == process.pid


WAITS = """
    import fcntl, os, select, socket, subprocess
    server, local = socket.create_server(("127.0.0.1", 0)), socket.socket(socket.AF_UNIX)
    local.bind("local.sock"); local.listen()
    other = socket.create_server(("127.0.0.1", 0))
    os.mkfifo("fifo")
    locked = open("locked", "w"); fcntl.flock(locked, fcntl.LOCK_EX)
    def connect(timeout=None): return socket.create_connection(server.getsockname(), timeout)
    def reader(): connect().recv(1)
    def poller(): connect(500).recv(1)
    def selector(): select.select([connect()], [], [])
    def epoller():
        link, poll = connect(), select.epoll(); poll.register(link, select.EPOLLIN); poll.poll()
    def acceptor(): other.accept()
    def unix():
        link = socket.socket(socket.AF_UNIX); link.connect("local.sock"); kept = local.accept()
        link.recv(1)
    def parent(): subprocess.run(["sleep", "500"])
    def piped(): subprocess.run(["sleep", "501"], capture_output=True)
    def opener(): open("fifo")
    def locker(): fcntl.flock(open("locked"), fcntl.LOCK_EX)
    start(reader, poller, selector, epoller, acceptor, unix, parent, piped, opener, locker)
    print("ready", server.getsockname()[1], other.getsockname()[1], sep="\\n", flush=True)
    time.sleep(600)
"""


def test_waits_in_words(dump, hang, tmp_path):
    process, _ = hang(WAITS)
    port, other = (process.stdout.readline().strip() for _ in range(2))
    words = {
        **dict.fromkeys(["reader", "poller", "selector", "epoller"], f"tcp 127.0.0.1:{port}"),
        "acceptor": f"a connection on tcp 127.0.0.1:{other}",
        "unix": "unix local.sock",
        "parent": "(sleep 500)",
        "piped": "a pipe to child",
        "opener": "file fifo to open",
        "locker": f"a lock on file {tmp_path}/locked",
        "MainThread": "a sleep",
    }
    found = dump("-p", process.pid, until=lambda d: all(d.waits(*pair) for pair in words.items()))
    states = {name: found.threads[name]["state"] for name in ("reader", "locker", "MainThread")}
    assert states == {"reader": "io", "locker": "lock", "MainThread": "sleep"}
    assert not any(thread["holds_gil"] for thread in found.threads.values())
    os.kill(process.pid, signal.SIGSTOP)
    stopped = dump("-p", process.pid, until=lambda found: found.process["notes"])
    assert "stopped" in stopped.process["notes"][0]


@pytest.mark.parametrize(
    "call", ["ctypes.PyDLL(None).sleep(500)", "re.match('(a+)+$', 'a' * 60 + 'b')"]
)
def test_a_thread_that_keeps_the_gil_in_c(dump, hang, pytop, python, run, call):
    if run(python, "-c", "import sys; assert not sys._is_gil_enabled()").returncode == 0:
        pytest.skip("this Python has no GIL")
    process, path = hang(f"""
        import ctypes, re
        def keeper():
            time.sleep(0.05)
            {call}  # @stuck
        print("ready", flush=True)
        start(keeper)
        while True:
            time.sleep(0.01)
    """)
    found = dump("-p", process.pid, until=lambda d: "stuck_in_c" in d.threads.get("keeper", {}))
    keeper = found.threads["keeper"]
    assert (keeper["holds_gil"], keeper["stuck_in_c"]["line"]) == (True, tagged_line(path, "stuck"))
    dump("-p", process.pid, until=lambda found: found.threads["MainThread"]["state"] == "gil")


@pytest.mark.parametrize("loop", ["while True: pass", "for i in range(10**9): sum(range(10**5))"])
def test_a_python_loop_is_not_stuck_in_c(dump, hang, loop):
    process, _ = hang(f"""
        def work():
            {loop}
        print("ready", flush=True)
        work()
    """)
    found = dump("-p", process.pid, until=lambda d: d.threads["MainThread"]["state"] == "running")
    assert "stuck_in_c" not in found.threads["MainThread"]


TASKS = """
    import asyncio
    async def call(what): return await what
    async def checkout(order): await call(asyncio.get_running_loop().create_future())
    async def done(): pass
    async def blocker():
        kept = asyncio.create_task(done(), name="unstarted")
        stay()
    async def main():
        finished = asyncio.create_task(done(), name="finished")
        polls = [asyncio.create_task(call(asyncio.sleep(500))) for _ in range(30)]
        waiting = asyncio.create_task(checkout(4711), name="checkout-4711")
        await asyncio.sleep(0.01)
        await asyncio.create_task(call(blocker()), name="blocker")
    asyncio.run(main())
"""


def test_tasks_by_name_and_state(dump, hang, pytop, run):
    process, _ = hang(TASKS)
    found = dump("-p", process.pid, "--locals", until=lambda d: d.waits("MainThread", "sleep"))

    def told(name):
        return found.tasks[name]["state"], [f["function"] for f in found.tasks[name]["frames"]]

    assert told("checkout-4711") == ("waiting", ["call", "checkout"])
    assert told("blocker") == ("running", ["stay", "blocker", "call"])
    assert told("unstarted") == ("new", ["done"])
    assert len(found.tasks) == 34 and "finished" not in found.tasks
    assert found.tasks["Task-1"]["waits_for"] == "task blocker"
    assert found.tasks["checkout-4711"]["frames"][1]["locals"] == {"order": "4711"}
    assert "30 tasks, each: waiting" in run(pytop, "-p", str(process.pid), "--dump").stdout


VALUES = r"""[
    None, True, 0, -1, 2**64, -(10**30), 0.1, -2.0, 1e16, 1.5e-7, float("inf"), "", "it's",
    'both \' and "', "tab\t\x1b[2J", "größe €🐍", b"\xff'\n", [], (1,), (), {}, set(), {3},
    frozenset({1}), {"a": [1, (2.5, None)], 2: b""}, list(range(10)),
]"""


def test_locals_read_as_python_shows_them(dump, hang, pytop, run):
    values = eval(VALUES)
    names = [f"v{index}" for index in range(len(values))]
    process, _ = hang(f"""
        class Trap(dict):
            def __repr__(self): open("ran", "w")
        def shown({", ".join(names)}): time.sleep(500)
        def bounded(captured):
            long, many, deep, trap = "x" * 10**7, list(range(10**5)), [[[[[[1]]]]]], Trap()
            huge, ring, gone, holed = 7**999, [], 1, dict(a=1, b=2)
            ring.append(ring); del gone, holed["a"]
            (lambda: captured and stay())()
        threading.Thread(target=shown, args=eval({VALUES!r}), name="shown").start()
        bounded("secret")
    """)
    found = dump("-p", process.pid, "--locals", until=lambda found: found.waits("shown", "sleep"))
    assert found.threads["shown"]["frames"][0]["locals"] == dict(zip(names, map(repr, values)))
    assert found.threads["MainThread"]["frames"][2]["locals"] == {
        "captured": "'secret'",
        "long": f"'{'x' * 120}'...",
        "many": "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, ... 99990 more]",
        "deep": "[[[[... 1 more]]]]",
        "trap": "<Trap>",
        "huge": "<int of about 2820 bits>",
        "ring": "[[[[... 1 more]]]]",
        "holed": "{'b': 2}",
    }
    assert "'locals':" not in str(dump("-p", process.pid).json)


def test_a_thousand_threads_are_one_group_and_a_deep_stack_is_bounded(dump, hang, pytop, run):
    process, _ = hang("""
        import sys
        sys.setrecursionlimit(5000)
        never = threading.Event()
        for number in range(1000):
            threading.Thread(target=never.wait, name=f"idle-{number}", daemon=True).start()
        def descend(depth): descend(depth - 1) if depth else stay()
        descend(2000)
    """)
    found = dump("-p", process.pid, until=lambda found: found.waits("idle-999", "an Event"))
    functions = [frame["function"] for frame in found.threads["MainThread"]["frames"]]
    assert len(found.threads) == 1001 and len(functions) == 513
    assert (functions[0], functions[256], functions[-1]) == ("stay", "<frames omitted>", "<module>")
    text = run(pytop, "-p", str(process.pid), "--dump").stdout
    assert "1000 threads, each: waits for an Event" in text and "idle-777 (" in text
    assert len(text.splitlines()) < 25
