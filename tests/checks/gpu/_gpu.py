"""Prints the times of tagged lines, which the programs take on a device that they keep busy."""

import json
from collections import defaultdict

truth = defaultdict(float)


def report(**more):
    print(json.dumps({"gpu_s": truth, **more}), flush=True)
