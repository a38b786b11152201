"""Turn the output of `make --dry-run` into a compilation database."""

import json
import os
import shlex
import sys


def main() -> None:
    entries: dict[str, dict[str, object]] = {}
    for line in sys.stdin:
        if " -c " in line and line.rstrip().endswith(".c"):
            words = shlex.split(line)
            entry = {"directory": os.getcwd(), "file": words[-1], "arguments": words}
            # A file that both the agent and the front end build is listed as it first comes.
            entries.setdefault(words[-1], dict(entry))
    if not entries:
        sys.exit("compile_commands.py: make printed no compiler commands")
    print(json.dumps(list(entries.values()), indent=1))


if __name__ == "__main__":
    main()
