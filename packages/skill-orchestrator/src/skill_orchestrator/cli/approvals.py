"""`skills approvals`."""

import click

from skill_orchestrator.cli.asking import describe
from skill_orchestrator.cli.session import Session, command


@command("list")
async def list_pending(session: Session) -> None:
    """List the calls that wait for approval, with their arguments."""
    async with session.open() as skills:
        requests = await skills.approvals.pending()
    if session.as_json:
        session.print_json([request.to_dict() for request in requests])
    else:
        session.print(
            "\n\n".join(f"{request.id}  {describe(request)}" for request in requests) or "Nothing is waiting."
        )


@command()
@click.argument("id")
async def approve(session: Session, id: str) -> None:
    """Let a call run once, when its caller repeats it."""
    await _decide(session, id, approved=True)


@command()
@click.argument("id")
async def deny(session: Session, id: str) -> None:
    """Refuse a call, or withdraw an approval that has not been used."""
    await _decide(session, id, approved=False)


async def _decide(session: Session, id: str, approved: bool) -> None:
    async with session.open() as skills:
        request = await (skills.approvals.approve if approved else skills.approvals.deny)(id)
    if session.as_json:
        session.print_json(request.to_dict())
    else:
        session.print(f"{describe(request)}\n{request.state.capitalize()}.")


def listing_group(name: str, commands: list[click.Command], help: str) -> click.Group:
    """A group that runs its first command when none is named."""
    first = commands[0]

    def run(**options: object) -> None:
        ctx = click.get_current_context()
        if ctx.invoked_subcommand is None:
            ctx.invoke(first, **options)
        else:
            ctx.obj.as_json |= options["as_json"]

    return click.Group(name, commands, invoke_without_command=True, callback=run, params=first.params, help=help)


approvals = listing_group("approvals", [list_pending, approve, deny], "List, approve and deny the calls that wait.")
