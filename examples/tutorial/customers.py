"""Usage: customers.py [PORT [PATH...]]. Browses a shop on this machine for two minutes."""

import sys
import time
from http.client import HTTPConnection

port = int(sys.argv[1]) if len(sys.argv) > 1 else 8000
end = time.monotonic() + 120
while time.monotonic() < end:
    for path in sys.argv[2:] or ("/search", "/related", "/page"):
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("GET", path)
        connection.getresponse().read()
        connection.close()
    time.sleep(0.02)
