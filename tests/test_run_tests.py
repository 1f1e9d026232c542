"""When `nox -s tests` and `nox -s affected` let a package pass."""

import subprocess
import sys
from pathlib import Path

import pytest

RUN_TESTS = Path(__file__).parents[1] / "tools/run_tests.py"
SETTINGS = """
[tool.pytest]
addopts = ["-p", "no:asyncio"]
[tool.coverage.run]
source = ["part"]
[tool.coverage.report]
fail_under = 100
"""
SKIP = "pytest.skip('Install it.')"


@pytest.mark.parametrize(
    ("bodies", "in_ci", "passes", "says"),
    [
        (["part.work()"], "1", True, "100%"),
        (["pass"], "", False, "Coverage failure"),
        ([SKIP], "", True, "floor is not checked"),
        ([SKIP, "assert False"], "", False, "1 failed"),
        ([SKIP, "part.work()"], "1", False, "A skipped test is a failure"),
    ],
)
def test_a_skip_waives_only_the_coverage_floor_and_only_outside_ci(tmp_path, monkeypatch, bodies, in_ci, passes, says):
    monkeypatch.setenv("SKILLS_NO_SKIPS", in_ci)
    (tmp_path / "pyproject.toml").write_text(SETTINGS)
    (tmp_path / "part.py").write_text("def work():\n    return 1\n")
    tests = [f"def test_{number}():\n    {body}\n" for number, body in enumerate(bodies)]
    (tmp_path / "test_part.py").write_text("".join(["import part, pytest\n", *tests]))
    done = subprocess.run([sys.executable, RUN_TESTS], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode == 0) is passes
    assert says in done.stdout
