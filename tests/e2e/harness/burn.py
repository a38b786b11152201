"""For profiled programs to import: a known amount of work on a line of their own."""

import time


def burn(seconds):
    """Interpret for that much CPU time."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for i in range(20_000):
            i *= 3


# As generated code, its cost is charged to the line that calls it.
burn.__code__ = burn.__code__.replace(co_filename="<burn>")
