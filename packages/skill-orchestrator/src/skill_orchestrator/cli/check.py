"""`skills check`."""

from pathlib import Path

import click

from skill_core import Caller
from skill_core.hosting import LOCAL
from skill_orchestrator.cli.session import Session, command
from skill_orchestrator.cli.workflow_file import FILE, open_for, workflow_in


@command()
@click.argument("files", nargs=-1, required=True, type=FILE, metavar="FILE...")
@click.option("--scope", "scopes", multiple=True, help="Check for a caller who has only these scopes.")
async def check(session: Session, files: tuple[Path, ...], scopes: tuple[str, ...]) -> int:
    """Find what is wrong with a workflow, without running any of it."""
    from skill_orchestrator.workflow import Workflows

    caller = Caller("check", frozenset(scopes)) if scopes else LOCAL
    async with open_for(session, *files) as skills:
        workflows = Workflows(skills)
        findings = [found for file in files for found in await workflows.check(await workflow_in(file, skills), caller)]
    data = {"ok": not findings, "findings": [finding._asdict() for finding in findings]}
    session.report(data, "\n".join(map(str, findings)) or "Nothing is wrong.")
    return 1 if findings else 0
