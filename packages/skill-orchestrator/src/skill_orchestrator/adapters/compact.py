"""The three tools that stand in for a large catalog."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from skill_core import Context, Effect, Model, Skill, skill
from skill_orchestrator.adapters.raw_json import without_object
from skill_orchestrator.adapters.tool import Tool

if TYPE_CHECKING:
    from skill_orchestrator.adapters.toolset import Toolset

Name = Annotated[str, Field(description="A name from skills_search.")]


class Search(Model):
    query: str = Field(max_length=2000, description="What you want to do, in a few words.")
    limit: int = Field(5, ge=1, le=25)


class Call(Model):
    name: Name
    arguments: dict[str, Any] = Field({}, description="As the skill's input_schema describes them.")


def _toolset(context: Context) -> "Toolset":
    toolset: Toolset = context.metadata["toolset"]
    return toolset


def _outline(tool: Tool) -> dict[str, Any]:
    return {"name": tool.name, "effect": tool.effect, "description": tool.description}


# The first search by meaning may download the model and embed the catalog.
@skill("skills.search", effect=Effect.READ, timeout=300)
async def search(args: Search, context: Context) -> dict[str, Any]:
    """Find skills for a task, best first. There are too many to list, so search before you say you cannot do it."""
    return {"skills": [_outline(tool) for tool in await _toolset(context).search(args.query, args.limit)]}


@skill("skills.describe", effect=Effect.READ)
async def describe(name: Name, context: Context) -> dict[str, Any]:
    """Get a skill's input and output schemas, errors and examples. Do this before you first call it."""
    tool = await _toolset(context).tool(name)
    contract = tool.source.contract
    return _outline(tool) | {
        "input_schema": tool.input_schema,
        "output_schema": contract.output,
        "errors": {error.code: error.description for error in contract.errors},
        "examples": contract.examples,
    }


# The limits that count are those of the skill that is named.
@skill("skills.call", effect=Effect.DESTRUCTIVE, max_input_bytes=64 << 20)
async def call(args: Call) -> Call:
    """Call a skill that you found with skills_search."""
    return args


def opened(args: Any) -> tuple[str, Any]:
    """The name and the arguments inside those of `skills_call`, which only that skill reads. Raises SkillError."""
    outer, arguments = without_object(args, "arguments")
    inner = call.input.parse(outer)
    return inner.name, inner.arguments if arguments is None else arguments


_SOURCES: list[Skill] = [search, describe, call]
COMPACT = {source.tool_name: Tool(source.tool_name, source, None) for source in _SOURCES}
