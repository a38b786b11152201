"""A small shop that sends itself requests, with five faults planted for pytop to find.

Run it with `make demo`. It listens on loopback only and needs only the standard library.
"""

import hashlib
import threading
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Callable

MB = 1 << 20
PRICES = [1 + n % 97 / 7 for n in range(200_000)]
CATALOGUE = bytearray(16 * MB)
LEAK_LIMIT = 4000  # receipts, about 400 MB: the demo must not fill the machine

receipts: list[bytes] = []


def recommend() -> str:
    score = 0.0
    for price in PRICES:
        score += (price * price % 7 - price / 3) * (price + 1) % 5  # @python
    return f"{score:.0f}"


def log_in() -> str:
    key = hashlib.pbkdf2_hmac("sha256", b"secret", b"salt", 30_000)  # @native
    return key.hex()


def check_stock() -> str:
    time.sleep(0.04)  # @wait
    return "in stock"


def export() -> str:
    snapshot = bytes(CATALOGUE)  # @copy
    return f"{len(snapshot)} bytes"


def check_out() -> str:
    if len(receipts) == LEAK_LIMIT:
        receipts.clear()
    receipts.append(b"receipt " * 13_000 + b"%d" % len(receipts))  # @leak
    return "thank you"


ROUTES: dict[str, Callable[[], str]] = {
    "/recommend": recommend,
    "/login": log_in,
    "/stock": check_stock,
    "/export": export,
    "/checkout": check_out,
}


class Shop(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        body = ROUTES[self.path]().encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def browse(port: int) -> None:
    """One customer with one request at a time, so the load stays under a core."""
    connection = HTTPConnection("127.0.0.1", port)
    visits = 0
    while True:
        for path in ROUTES:
            connection.request("GET", path)
            connection.getresponse().read()
        visits += 1
        if visits % 50 == 0:
            print(f"{visits} visits served", flush=True)


def main() -> None:
    server = HTTPServer(("127.0.0.1", 0), Shop)
    print(f"Serving on 127.0.0.1:{server.server_port}", flush=True)
    threading.Thread(target=server.serve_forever, name="server", daemon=True).start()
    try:
        browse(server.server_port)
    except KeyboardInterrupt:
        print("Closed")


if __name__ == "__main__":
    main()
