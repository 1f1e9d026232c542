import os
import subprocess
import sys
from pathlib import Path

REFERENCE = Path(__file__).parents[1] / "docs/reference"


def test_the_reference_pages_are_what_the_contracts_and_commands_say_today(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "skill_orchestrator", "docs", "--cli", "--check", "--out", REFERENCE],
        cwd=tmp_path,
        env=os.environ | {"SKILLS_HOME": str(tmp_path / "home")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"Run `uv run skills docs --cli`.\n{done.stdout}{done.stderr}"
