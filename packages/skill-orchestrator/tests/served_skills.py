"""A small shop, served by the HTTP tests. `skills --load` can read this file as well."""

import asyncio
from collections.abc import AsyncIterator
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from skill_core import Context, Deprecation, Effect, Model, Settings, SkillError, Use, resource, skill


class NoSuchOrder(SkillError):
    """No order has this id."""

    code = "orders.not_found"


class Closed(SkillError):
    """The order is closed."""

    code = "orders.closed"


class Busy(SkillError):
    """The warehouse is busy."""

    code = "orders.busy"
    transient = True


def record(line):
    with Path("done.txt").open("a") as file:
        file.write(f"{line}\n")


def done():
    return Path("done.txt").read_text().splitlines() if Path("done.txt").exists() else []


@skill("math.add", effect=Effect.READ, examples=[{"a": 1, "b": 2}], tags=["numbers"], max_input_bytes=1000)
async def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    return a + b


@skill(
    "math.add",
    version="0.9.0",
    effect=Effect.READ,
    deprecated=Deprecation(successor="math.add@1", sunset=date(2099, 1, 2)),
)
async def old_add(x: int) -> int:
    """Add one."""
    return x + 1


@skill("orders.get", effect=Effect.READ, errors=NoSuchOrder | Closed | Busy, timeout=5, max_output_bytes=100)
async def get(id: Literal["open", "absent", "closed", "busy", "huge", "bug"]) -> str:
    """Fetch an order."""
    errors = {"absent": NoSuchOrder(), "closed": Closed(), "busy": Busy(retry_after=60), "bug": KeyError("CANARY")}
    if id in errors:
        raise errors[id]
    return "x" * 200 if id == "huge" else id


@skill("orders.place", effect=Effect.WRITE)
async def place(item: str, seconds: float = 0) -> str:
    """Place an order."""
    record(f"placing {item}")
    await asyncio.sleep(seconds)
    return item


@skill("orders.cancel", effect=Effect.DESTRUCTIVE)
async def cancel(id: str) -> str:
    """Cancel an order."""
    record(f"cancelled {id}")
    return id


@skill("me.show", effect=Effect.READ, timeout=10)
async def show(ctx: Context) -> dict:
    """Tell what the skill is told."""
    return {"caller": ctx.caller.id, "remaining": ctx.remaining, "metadata": dict(ctx.metadata)}


class Leaf(Model):
    kind: Literal["leaf"]
    day: date | None = None


class Branch(Model):
    kind: Literal["branch"]
    children: list[Annotated["Leaf | Branch", Field(discriminator="kind")]] = Field(max_length=2)


@skill("tree.echo", effect=Effect.READ)
async def echo(args: Branch) -> Branch:
    """Give a tree back."""
    return args


class MailSettings(Settings):
    server: str


@skill("mail.count", effect=Effect.READ)
async def count(settings: MailSettings) -> int:
    """Count the mail."""
    return len(settings.server)


@resource
async def warehouse() -> AsyncIterator[Path]:
    record("opened the warehouse")
    yield Path("warehouse-down")
    record("closed the warehouse")


@warehouse.health_check
async def reachable(flag: Path) -> None:
    if flag.exists():
        raise Busy("db7.internal does not answer.")


@skill("stock.level", effect=Effect.READ)
async def level(place: Annotated[Path, Use(warehouse)]) -> int:
    """Count the stock."""
    return 3


SHOP = [add, old_add, get, place, cancel, show, echo, count, level]
