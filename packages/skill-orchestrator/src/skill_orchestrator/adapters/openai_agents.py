"""Skills as tools of the OpenAI Agents SDK."""

from typing import Any

from skill_core import File
from skill_orchestrator.adapters.formats.openai import function
from skill_orchestrator.adapters.formats.openai_restore import restore
from skill_orchestrator.adapters.formats.wire import PDF, data_url, pdf_name, viewable
from skill_orchestrator.adapters.toolset import Tool, Toolset, toolset_of
from skill_orchestrator.adapters.turns import Turns
from skill_orchestrator.extras import needs_extra
from skill_orchestrator.orchestrator import Orchestrator

with needs_extra("openai-agents"):
    import agents
    from agents.tool_context import ToolContext


async def agent_tools(
    skills: Orchestrator | Toolset, *, strict: bool = False, files: bool = True, **how: Any
) -> list[agents.Tool]:
    """`Agent(name=…, tools=await agent_tools(skills))`. `strict` and `files` are as for Provider."""
    toolset = toolset_of(skills)
    turns = Turns(toolset, how)

    def adapt(tool: Tool) -> agents.Tool:
        async def invoke(context: ToolContext[Any], args: str) -> Any:
            # Each call has a context of its own, but those of one run share the count of tokens.
            result = await turns.call(id(context.usage), tool.name, restore(tool, args) if strict else args)
            text, found = toolset.shown(result)
            shown = viewable(found) if files else []
            return [agents.ToolOutputText(text=text), *map(_attachment, shown)] if shown else text

        made = function(tool, strict)
        return agents.FunctionTool(tool.name, tool.description, made["parameters"], invoke, made["strict"])

    tools = await toolset.tools()
    toolset.report()
    return [*map(adapt, tools)]


def _attachment(file: File) -> agents.ToolOutputFileContent | agents.ToolOutputImage:
    if file.media_type == PDF:
        return agents.ToolOutputFileContent(file_data=data_url(file), filename=pdf_name(file))
    return agents.ToolOutputImage(image_url=data_url(file))
