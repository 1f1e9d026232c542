import signal
from pathlib import Path

import pytest

EACH = "with: {text: <<< item >>>}, each: [x, y]"
ONCE = "with: {text: c}"


@pytest.mark.parametrize(
    ("dies", "third", "shown"),
    [
        ("a", ONCE, {"a": "running"}),
        ("y", EACH, {"a": "done", "b": "fell back", "c": "running"}),
        ("undo", ONCE, {"a": "undoing", "b": "fell back", "c": "done", "d": "failed"}),
    ],
)
async def test_a_killed_run_shows_every_write_that_it_began(workflows, flow, spawn, dies, third, shown):
    for name in (f"die-write-{dies}", "refuse-read-b", "refuse-read-d"):
        Path(name).touch()
    path = flow(
        "a: {skill: ledger.write, with: {text: a}, undo: {skill: ledger.write, with: {text: undo}}}",
        "b: {skill: ledger.read, with: {text: b}, needs: a, fallback: none}",
        f"c: {{skill: ledger.write, needs: b, {third}}}",
        "d: {skill: ledger.read, with: {text: d}, needs: c}",
        parallel=1,
    )
    assert spawn("run", path, "--run-id", "r").wait() == -signal.SIGKILL
    run = await workflows.runs.get("r")
    assert (run.status, run.steps) == ("interrupted", shown)
