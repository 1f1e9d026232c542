"""When `nox -s tests` lets a package pass."""

import runpy
import sys
from pathlib import Path

import pytest

NOX = runpy.run_path(str(Path(__file__).parents[1] / "noxfile.py"))
NOX["RUN"][:] = [sys.executable, "-m"]
SETTINGS = """
[tool.pytest]
addopts = ["-ra", "-p", "no:asyncio"]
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
def test_a_skip_waives_only_the_coverage_floor_and_only_outside_ci(
    tmp_path, monkeypatch, capsys, bodies, in_ci, passes, says
):
    monkeypatch.setenv("SKILLS_NO_SKIPS", in_ci)
    (tmp_path / "pyproject.toml").write_text(SETTINGS)
    (tmp_path / "part.py").write_text("def work():\n    return 1\n")
    tests = [f"def test_{number}():\n    {body}\n" for number, body in enumerate(bodies)]
    (tmp_path / "test_part.py").write_text("".join(["import part, pytest\n", *tests]))
    assert NOX["passes"](tmp_path) is passes
    assert says in capsys.readouterr().out
