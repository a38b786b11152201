"""Sum JUnit reports into one closing line. A missing or empty report counts as a failure."""

import sys
from collections import Counter
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "passed" if case.find("skipped") is None else "skipped"


def outcomes(report: str) -> list[str]:
    try:
        found = [outcome(case) for case in ElementTree.parse(report).iter("testcase")]
    except (OSError, ElementTree.ParseError) as error:
        print(f"{report}: {error}", file=sys.stderr)
        return ["failed"]
    return found or ["failed"]


def main() -> int:
    counts = Counter(result for report in sys.argv[1:] for result in outcomes(report))
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
