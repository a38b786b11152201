"""The interpreter's own counts of blocks, references, modules, threads and hooks do not move."""

import gc
import sys
import threading

from _support import churn

events = []
sys.addaudithook(lambda event, _: events.append(event))
churn(0.15)
print("audit events:", events)

gc.collect()
before = sys.getallocatedblocks()
for _ in range(5):
    rows = [b"%047d" % n for n in range(100_000)]
    del rows
gc.collect()
print("blocks come back:", abs(sys.getallocatedblocks() - before) < 50)

references = sys.getrefcount(churn.__code__)
churn(0.1)
print("references gained:", sys.getrefcount(churn.__code__) - references)
print("threads:", threading.active_count(), len(sys._current_frames()))
print("hooks:", sys.getprofile(), sys.gettrace(), gc.callbacks, sys.getswitchinterval())
print("modules:", sorted(sys.modules))
