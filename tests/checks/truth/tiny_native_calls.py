"""Native calls of about 50 microseconds are native, with the GIL held or released; operators
on built-in types are not."""

import hashlib

from _truth import busy_rounds, report, timed

numbers = list(range(5000))
few = [n * 7919 % 1000 for n in range(1000)]
repeats = few * 5  # a larger table would come from the kernel
text = "lorem ipsum " * 1000
block = bytes(range(256)) * 128


def method():
    for _ in range(2000):
        text.title()  # @method


def released():
    for _ in range(2000):
        hashlib.md5(block)  # @released


def keywords():
    for _ in range(2000):
        sorted(few, reverse=True)  # @keywords


def convert():
    for _ in range(2000):
        set(repeats)  # @type


def operator():
    for _ in range(2000):
        found = -1 in numbers  # @operator


for _ in busy_rounds(3):
    with timed("method", "native_s"):
        method()
    with timed("released", "native_s"):
        released()
    with timed("keywords", "native_s"):
        keywords()
    with timed("type", "native_s"):
        convert()
    with timed("operator", "python_s"):
        operator()
report()
