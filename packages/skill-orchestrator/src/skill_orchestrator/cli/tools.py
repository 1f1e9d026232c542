"""`skills tools`."""

import click

from skill_orchestrator.adapters.providers import FORMATS, FormatName, Provider
from skill_orchestrator.adapters.toolset import MOST_LISTED, Toolset
from skill_orchestrator.cli.session import Session, command


@command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--format", "form", type=click.Choice(list(FORMATS)), required=True, help="Whose format to write.")
@click.option("--strict", is_flag=True, help="Strict definitions, for each tool that can have one.")
@click.option(
    "--compact/--no-compact", default=None, help=f"Only search, describe and call. Default: above {MOST_LISTED} skills."
)
async def tools(session: Session, names: tuple[str, ...], form: FormatName, strict: bool, compact: bool | None) -> None:
    """Print tool definitions for a model provider. A NAME may be a namespace or a pattern; without one, all.

    Skills that are not configured or not allowed are left out, and named on standard error.
    """
    async with session.open() as skills:
        provider = Provider(Toolset(skills, compact=compact, only=names or None), form, strict=strict)
        made = await (provider.prompt(quiet=True) if form == "prompt" else provider.tools(quiet=True))
        session.warn(provider.toolset.withheld)
        if unfit := provider.toolset.unfit():
            raise click.UsageError(f"No skill fits {unfit[0]}. `skills list` shows the names.")
    session.print(made) if isinstance(made, str) else session.print_json(made)
