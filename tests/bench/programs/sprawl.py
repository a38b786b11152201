"""A Flask app of 50 endpoints over 2,000 functions, in which hardly two samples share a stack."""

import random
from typing import Any

from flask import Flask

LAYERS, WIDTH, ENDPOINTS = 20, 100, 50
FUNCTION = """
def step_{layer}_{number}():
    if random.random() < 0.5:
        return step_{below}_{left}()
    return step_{below}_{right}()
"""

app = Flask(__name__)
dice = random.Random(1)
steps: dict[str, Any] = {"random": random}
for number in range(WIDTH):
    steps[f"step_{LAYERS}_{number}"] = lambda: str(len([str(n) for n in range(10_000)]))
for layer in range(LAYERS):
    text = "".join(
        FUNCTION.format(
            layer=layer,
            number=number,
            below=layer + 1,
            left=dice.randrange(WIDTH),
            right=dice.randrange(WIDTH),
        )
        for number in range(WIDTH)
    )
    exec(compile(text, f"/srv/sprawl/layer_{layer}.py", "exec"), steps)
for number in range(ENDPOINTS):
    app.add_url_rule(f"/{number}", view_func=steps[f"step_0_{number}"])
