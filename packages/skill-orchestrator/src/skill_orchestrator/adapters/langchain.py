"""Skills as LangChain tools."""

from typing import Any

from skill_core.hosting import block_on
from skill_orchestrator.adapters.formats.schemas import portable
from skill_orchestrator.adapters.formats.wire import PDF, encoded, viewable
from skill_orchestrator.adapters.toolset import Toolset, toolset_of
from skill_orchestrator.adapters.turns import Turns
from skill_orchestrator.extras import needs_extra
from skill_orchestrator.orchestrator import Orchestrator

with needs_extra("langchain"):
    from langchain_core.runnables import ensure_config
    from langchain_core.tools import BaseTool, ToolException


class _SkillTool(BaseTool):
    turns: Any
    files: bool

    # Nothing here has a name that a skill's parameter could have too, such as `config`.
    async def _arun(self, /, **args: Any) -> tuple[Any, Any]:
        result = await self.turns.call(_reply(), self.name, args)
        text, found = self.turns.toolset.shown(result)
        if not result.ok:
            raise ToolException(text)
        files = [
            {
                "type": "file" if file.media_type == PDF else "image",
                "base64": encoded(file),
                "mime_type": file.media_type,
            }
            for file in (viewable(found) if self.files else ())
        ]
        return [{"type": "text", "text": text}, *files] if files else text, result.value

    def _run(self, /, **args: Any) -> tuple[Any, Any]:
        return block_on(self._arun(**args))


def _reply() -> object:
    """The calls of one reply start from the same checkpoint of the graph. Outside a graph, each call stands alone."""
    return tuple(ensure_config().get("configurable", {}).get("checkpoint_map", {}).values()) or object()


async def langchain_tools(skills: Orchestrator | Toolset, *, files: bool = False, **how: Any) -> list[BaseTool]:
    """A failure is a ToolMessage with status `error`. A success carries the typed value as its artifact.

    `files` puts images and PDFs in the ToolMessage, which not every chat model takes. `how` goes to each call.
    """
    toolset = toolset_of(skills)
    tools = await toolset.tools()
    toolset.report()
    turns = Turns(toolset, how)
    return [
        _SkillTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.form(portable),
            response_format="content_and_artifact",
            handle_tool_error=True,
            turns=turns,
            files=files,
        )
        for tool in tools
    ]
