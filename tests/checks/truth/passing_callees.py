"""A call is told from what it called, even when that was freed and its memory reused at once."""

from _truth import busy_rounds, claim, report, timed

text = "lorem\tipsum " * 1000


class Step:
    def __call__(self, x):
        return x  # @python


def call_instances():
    for _ in range(300):
        step = Step()
        for i in range(2000):  # @python
            step(i)  # @python


def call_bound_builtins():
    for i in range(3000):
        text.expandtabs(tabsize=4)  # @native
        reused = (i, i, i)


for _ in busy_rounds(2):
    with timed("python", "python_s"):
        call_instances()
    with timed("native", "native_s"):
        call_bound_builtins()
claim("python", native_s=0)
report()
