import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="install actionlint, for example from conda-forge")
def test_every_github_workflow_passes_actionlint():
    workflows = sorted(ROOT.glob(".github/workflows/*.yml"))
    assert [file.stem for file in workflows] == ["affected", "publish", "release", "weekly"]
    done = subprocess.run(["actionlint", *workflows], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
