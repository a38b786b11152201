"""What pushing costs on a busy server, and how much it sends."""

import argparse
import itertools
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Optional

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests/e2e"), str(ROOT / "tests/e2e/push")]

from harness import descendants, fetch, free_port, is_listening, running, wait_until  # noqa: E402
from stores import Store  # noqa: E402

INTERVAL_S, WORKERS, MB = 10, 4, 1 << 20
SERVERS = {
    "django": ("examples/tutorial/bookshop", "bookshop.wsgi", ["/", "/shelves/poetry"]),
    "sprawl": ("tests/bench/programs", "sprawl:app", [f"/{number}" for number in range(50)]),
}


def cpu_seconds(pid: Optional[int]) -> float:
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat") if pid else ()
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def load(port: int, paths: list[str], end: float) -> int:
    """Keeps every worker busy until then, and gives the number of requests."""

    def ask(_: int) -> int:
        turns = itertools.takewhile(lambda _: time.monotonic() < end, itertools.cycle(paths))
        return sum(bool(fetch(port, path)) for path in turns)

    with ThreadPoolExecutor(WORKERS) as pool:
        return sum(pool.map(ask, range(WORKERS)))


def describe(store: Store, first: int, last: int, seconds: float) -> str:
    requests = store.requests[first:last]
    decoded = [store.read(request.headers, request.body) for request in requests]
    samples = [(p.type, s) for profiles, _ in decoded for p in profiles for s in p.samples]
    series = {(kind, *sample.labels.items()) for kind, sample in samples}
    per_hour = 3600 / seconds / MB
    return (
        f"{sum(len(request.body) for request in requests) * per_hour:.1f} MB an hour, "
        f"{sum(size for _, size in decoded) * per_hour:.1f} unpacked; "
        f"{len(samples) * INTERVAL_S / seconds:.0f} samples an interval, {len(series)} series"
    )


def measure(pytop: Path, server: str, protocol: Optional[str], seconds: int) -> None:
    folder, app, paths = SERVERS[server]
    port, gunicorn = free_port(), Path(sys.executable).with_name("gunicorn")
    command = [gunicorn, f"-w{WORKERS}", f"-b127.0.0.1:{port}", "--log-level=error", app]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / folder), "PYTHONDONTWRITEBYTECODE": "1"}
    with Store(protocol or "otlp") as store:
        # Decoding waits until the end, since it would take a core from the server.
        store.answers = itertools.repeat((200, {}, b""))
        words = [pytop, "-q", *(store.option if protocol else ()), *command]
        with running(words, env=environment, stdout=subprocess.DEVNULL) as process:
            # The first interval, which has the imports, is left out.
            start = time.monotonic() + INTERVAL_S + 1
            wait_until(lambda: is_listening(port), "the server")
            load(port, paths, start)
            names = {Path(f"/proc/{p}/comm").read_text(): p for p in descendants(process.pid)}
            pids = process.pid, names.get("pytop-push\n")
            before, first = [cpu_seconds(pid) for pid in pids], len(store.requests)
            served = load(port, paths, start + seconds)
            shares = [100 * (cpu_seconds(pid) - was) / seconds for pid, was in zip(pids, before)]
            last = len(store.requests)
            status = Path(f"/proc/{pids[1]}/status").read_text() if protocol else ""
            process.terminate()
            process.wait()
    print(f"{server}, {protocol or 'no push'}: {served / seconds:.0f} requests a second")
    print(f"  collector {shares[0]:.3f}% of a core, helper {shares[1]:.3f}%")
    if protocol:
        print(f"  helper's peak RSS {int(status.split('VmHWM:')[1].split()[0]) / 1024:.0f} MB")
        print(f"  {describe(store, first, last, seconds)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pytop", type=Path, required=True)
    parser.add_argument("--intervals", type=int, default=2, help="how many to measure")
    parser.add_argument("--server", choices=SERVERS, action="append")
    args = parser.parse_args()
    for server in args.server or SERVERS:
        for protocol in (None, "pyroscope", "otlp"):
            measure(args.pytop.resolve(), server, protocol, args.intervals * INTERVAL_S)


if __name__ == "__main__":
    main()
