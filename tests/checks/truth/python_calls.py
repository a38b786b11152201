"""Calling Python code is Python time, by keyword, as a constructor or method, or with stars."""

from _truth import busy_rounds, claim, report, timed


def scale(value, factor=1):
    return value * factor  # @calls


class Point:
    def __init__(self, x, y):
        self.x, self.y = x, y  # @calls

    def norm(self):
        return self.x + self.y  # @calls

    def __call__(self, x):
        return x  # @calls


def by_keyword():
    for i in range(150_000):  # @calls
        scale(value=i, factor=3)  # @calls


def construct():
    for i in range(100_000):  # @calls
        Point(i, 2)  # @calls


def by_method(point):
    for _ in range(200_000):  # @calls
        point.norm()  # @calls


def as_callable(point):
    for i in range(100_000):  # @calls
        point(i)  # @calls


def with_stars(arguments, options):
    for _ in range(100_000):  # @calls
        scale(*arguments, **options)  # @calls


# How a call divides between caller and callee is the interpreter's business.
for _ in busy_rounds(3):
    with timed("calls", "python_s"):
        by_keyword()
        construct()
        by_method(Point(1, 2))
        as_callable(Point(1, 2))
        with_stars((1,), {"factor": 2})
claim("calls", native_s=0)
report()
