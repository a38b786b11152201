"""A leak of 1 MB/s is found beside far heavier churn. Imports, a cache that fills and a buffer
that is flushed now and then are not leaks."""

import importlib
import time

from _truth import claim, report, rounds

MODULES = "asyncio decimal email.mime.text http.server logging.handlers pydoc unittest xml.dom.minidom"

for name in MODULES.split():
    importlib.import_module(name)  # @import

cache, batch, forgotten = {}, [], []
for step, _ in enumerate(rounds(8)):
    scratch = [bytearray(50_000) for _ in range(20)]  # @churn
    cache[step % 200] = bytearray(100_000)  # @cache
    batch.append(bytearray(100_000))  # @batch
    if len(batch) == 150:
        batch.clear()
    forgotten.append(bytearray(6000))  # @leak
    time.sleep(0.005)

claim("leak", leak=1)
for tag in ("import", "churn", "cache", "batch"):
    claim(tag, leak=0)
report()
