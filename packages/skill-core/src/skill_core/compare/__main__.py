"""`python -m skill_core.compare OLD NEW`: print what changed as JSON."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from skill_core.compare import Bump, UnreadableContracts, diff, load


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit 0 when callers are safe, 1 on a major change, 2 on bad input."""
    parser = argparse.ArgumentParser(prog="python -m skill_core.compare", description=main.__doc__)
    for name in ("old", "new"):
        parser.add_argument(name, type=Path, help="a contracts.json, or a saved MCP tools/list result")
    paths = parser.parse_args(arguments)
    try:
        report = diff(load(paths.old), load(paths.new))
    except UnreadableContracts as error:
        print(error, file=sys.stderr)
        return 2
    print(json.dumps(report.to_json(), indent=2))
    return int(report.bump is Bump.MAJOR)


if __name__ == "__main__":
    sys.exit(main())
