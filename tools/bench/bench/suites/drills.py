"""The crash and fault drills of the orchestrator's tests, at full size."""

import os
import subprocess
import sys
from pathlib import Path


def main() -> None:
    package = Path(__file__).parents[4] / "packages/skill-orchestrator"
    command = [sys.executable, "-m", "pytest", "-qrP", "--show-capture=stdout", "tests/policy/test_drills.py"]
    raise SystemExit(subprocess.run(command, cwd=package, env=os.environ | {"FULL_DRILLS": "1"}).returncode)
