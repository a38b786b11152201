"""Generators, coroutines, comprehensions and lambdas pay on their own lines, as Python time."""

import asyncio

from _truth import busy_rounds, claim, report, timed


def squares(count):
    for _ in range(count):
        total = 0
        for i in range(2000):  # @generator
            total += i * i % 7  # @generator
        yield total


def relay(count):
    yield from squares(count)  # @drivers


async def step():
    total = 0
    for i in range(20_000):  # @coroutine
        total += i * i % 7  # @coroutine
    await asyncio.sleep(0)


async def gather():
    await asyncio.gather(*(step() for _ in range(30)))  # @drivers


def comprehend():
    for _ in range(300):
        [i * i % 7 for i in range(2000)]  # @comprehension


weigh = lambda n: [i * n % 7 for i in range(2000)][-1]  # noqa: E731  # @lambda
loop = asyncio.new_event_loop()
for _ in busy_rounds(3):
    with timed("generator", "python_s"):
        sum(relay(300))  # @drivers
    with timed("coroutine", "python_s"):
        loop.run_until_complete(gather())  # @drivers
    with timed("comprehension", "python_s"):
        comprehend()
    with timed("lambda", "python_s"):
        sorted(range(300), key=weigh)  # @drivers
loop.close()
claim("drivers", cpu_s=0)
report()
