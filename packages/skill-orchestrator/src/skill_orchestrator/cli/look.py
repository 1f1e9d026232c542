"""`skills list` and `skills describe`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import click

from skill_core import Contract
from skill_core.hosting import Schema, branches
from skill_orchestrator.cli.session import Session, command, printable


def show_table(session: Session, headings: Sequence[str], rows: Iterable[Sequence[Any]], title: str = "") -> None:
    """Print nothing if there are no rows. Only the last column wraps."""
    from rich.table import Table

    table = Table(box=None, title=title, title_justify="left", title_style="bold", pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold", no_wrap=heading == headings[0])
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    if table.rows:
        session.console.print(*([""] if title else []), table)


@command("list")
@click.option("--tag", help="Only skills with this tag.")
async def list_skills(session: Session, tag: str | None) -> None:
    """List the skills, and whether each is ready to call."""
    async with session.open() as skills:
        _, withheld = await skills.offer()
        rows = [
            {
                "name": skill.name,
                "version": skill.version,
                "effect": skill.effect,
                "ready": skill.pin not in withheld,
                "deprecated": skill.deprecated is not None,
                "description": " ".join(skill.description.partition("\n\n")[0].split()),
            }
            for skill in await skills.skills()
            if tag is None or tag in skill.tags
        ]
        session.warn(skills.catalog.problems)
    if session.as_json:
        session.print_json(rows)
    elif not rows:
        session.print("No skills. Install a skill package, load a file with --load, or start one with `skills new`.")
    else:
        show_table(
            session,
            ["Skill", "Version", "Effect", "Ready", "Description"],
            (
                [row["name"], row["version"], row["effect"], "yes" if row["ready"] else "no", _summary(row)]
                for row in rows
            ),
        )


def _summary(row: dict[str, Any]) -> str:
    return f"{'Deprecated. ' if row['deprecated'] else ''}{row['description']}"


@command()
@click.argument("name")
async def describe(session: Session, name: str) -> None:
    """Show one skill's contract."""
    async with session.open() as skills:
        contract = (await skills.resolve(name)).contract
    if session.as_json:
        session.print_json(contract.model_dump(mode="json"))
    else:
        _show_contract(session, contract)


def _show_contract(session: Session, contract: Contract) -> None:
    session.console.print(
        f"{contract.name} {contract.version} ({contract.effect}, {contract.timeout:g} s)", style="bold"
    )
    if going := contract.deprecated:
        advice = f"Deprecated. Successor: {going.successor or 'none'}. Sunset: {going.sunset or 'not set'}."
        session.console.print(printable(advice), style="yellow")
    session.console.print(printable(contract.description))
    show_table(session, ["Field", "Type", "Notes"], _fields(contract.input), "Input")
    show_table(session, ["Field", "Type", "Notes"], _fields(contract.output, output=True), "Output")
    show_table(session, ["Code", "Meaning"], ([error.code, error.description] for error in contract.errors), "Errors")
    settings = [
        [item.name, "required" if item.required else "", item.description] for item in contract.requires.settings
    ]
    programs = [[program, "program", ""] for program in contract.requires.programs]
    show_table(session, ["Name", "", "Meaning"], settings + programs, "Requires")
    show_table(
        session, ["Arguments"], ([json.dumps(item, ensure_ascii=False)] for item in contract.examples), "Examples"
    )


def _fields(root: Schema, output: bool = False) -> Iterator[list[str]]:
    for name, field in root.get("properties", {"(value)": root} if output else {}).items():
        field = field if isinstance(field, dict) else {}
        notes = [
            "Required." if not output and name in root.get("required", ()) else "",
            "Deprecated." if field.get("deprecated") else "",
            field.get("description", ""),
            "" if output or field.get("default") is None else f"Default: {json.dumps(field['default'])}.",
        ]
        yield [name, " | ".join(map(_type, branches(field, root))), " ".join(filter(None, notes))]


def _type(branch: Schema) -> str:
    if "enum" in branch or "const" in branch:
        return " | ".join(json.dumps(value, ensure_ascii=False) for value in branch.get("enum", [branch.get("const")]))
    if "properties" in branch:
        return "{" + ", ".join(branch["properties"]) + "}"
    return str(branch.get("format") or branch.get("type", "any"))
