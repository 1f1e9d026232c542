"""`skills worker`."""

import asyncio
import signal
from contextlib import suppress

import click

from skill_orchestrator.cli.session import Session, command


@command()
@click.option("--concurrency", type=click.IntRange(1, 1000), default=32, show_default=True, help="Runs at a time.")
@click.option(
    "--lease",
    type=click.FloatRange(1, 3600),
    default=30,
    show_default=True,
    help="Seconds of silence after which another worker takes this one's runs.",
)
async def worker(session: Session, concurrency: int, lease: float) -> None:
    """Work on queued runs, approved ones, and those of workers that have died.

    On SIGTERM or Ctrl-C, the steps in flight finish and the runs go back to the queue.
    """
    from skill_orchestrator.workflow import Workflows

    async with session.open(watch=True) as skills:
        await skills.catalog.load("")
        session.warn(skills.catalog.problems)
        working = asyncio.create_task(Workflows(skills).runs.work(concurrency=concurrency, lease=lease))
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, working.cancel)
        click.echo("Waiting for runs.", err=True)
        with suppress(asyncio.CancelledError):
            await working
