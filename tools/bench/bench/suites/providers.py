"""Tool definitions and tool calls, beside the agent frameworks' own, with 5 and 1,000 tools."""

import asyncio
import gc
import json
from collections.abc import Callable
from typing import Any

import agents
import pydantic_ai
from agents.models.chatcmpl_converter import Converter
from agents.testing import ScriptedModel, assistant_message, function_call
from agents.tool_context import ToolContext
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.test import TestModel
from pydantic_ai.tool_manager import ToolManager

from bench.race import US, race
from skill_core import Effect, skill
from skill_orchestrator import Orchestrator, Provider, Toolset
from skill_orchestrator.adapters.langchain import langchain_tools
from skill_orchestrator.adapters.openai_agents import agent_tools
from skill_orchestrator.adapters.pydantic_ai import SkillsToolset

NAME = "shop_total0"
SMALL = json.dumps({"lines": [{"item": "tea", "count": 7}], "note": None})


class Line(BaseModel):
    item: str
    count: int


async def total(lines: list[Line], note: str | None = None) -> int:
    """Add up an order."""
    return sum(line.count for line in lines)


class LineWithOptions(Line):
    note: str | None = None
    price: float | None = None


async def total_with_options(lines: list[LineWithOptions], note: str | None = None) -> int:
    """Add up an order."""
    return sum(line.count for line in lines)


class _Scripted(GenericFakeChatModel):
    def bind_tools(self, tools: Any, **_: Any) -> Any:
        return self


class _Contenders:
    """The same function as `count` tools in each library."""

    def __init__(self, count: int, optional: bool = False) -> None:
        function: Any = total_with_options if optional else total
        names = [f"shop_total{number}" for number in range(count)]
        skills = Orchestrator([skill(name.replace("_", "."), effect=Effect.READ)(function) for name in names])
        self.count, self.optional = count, optional
        self.toolset = Toolset(skills, compact=False)
        self.agents = {name: agents.function_tool(function, name_override=name) for name in names}
        self.langchain = {name: StructuredTool.from_function(coroutine=function, name=name) for name in names}
        self.pydantic: Any = pydantic_ai.FunctionToolset([pydantic_ai.Tool(function, name=name) for name in names])
        self.context = pydantic_ai.RunContext(deps=None, model=TestModel(), usage=pydantic_ai.RunUsage())

    async def definitions(self) -> None:
        provider = Provider(self.toolset, "openai", strict=True)
        contenders: dict[str, Callable[[], Any]] = {
            US: provider.tools,
            "openai-agents": lambda: [Converter.tool_to_openai(tool) for tool in self.agents.values()],
            "pydantic-ai": lambda: self.pydantic.get_tools(self.context),
            "LangChain": lambda: [convert_to_openai_tool(tool) for tool in self.langchain.values()],
        }
        title = f"The definitions for one request, {self.count:,} tools"
        await race(title, contenders, lambda tools: len(tools) == self.count, rounds=7, seconds=0.05)

    async def reply(self, calls: int, lines: int) -> None:
        """The peers get no agent loop: only their tool runner, and the few lines that make a message of its answer."""
        rows: list[dict[str, Any]] = [{"item": "tea", "count": 7}] * lines
        if self.optional:
            # As a strict definition has a model write them: null for what it leaves out.
            rows = [
                row | {"note": None if n % 2 else "hot", "price": None if n % 3 else 1.5} for n, row in enumerate(rows)
            ]
        text = json.dumps({"lines": rows, "note": None})
        made = [
            {"id": f"c{n}", "type": "function", "function": {"name": NAME, "arguments": text}} for n in range(calls)
        ]
        message = {"role": "assistant", "tool_calls": made}
        manager = await ToolManager(self.pydantic).for_run_step(self.context)

        def with_agents(id: str, name: str, arguments: str) -> Any:
            context = ToolContext(None, tool_name=name, tool_call_id=id, tool_arguments=arguments)
            return self.agents[name].on_invoke_tool(context, arguments)

        def with_pydantic(id: str, name: str, arguments: str) -> Any:
            return manager.handle_call(pydantic_ai.ToolCallPart(name, arguments, id))

        def with_langchain(id: str, name: str, arguments: str) -> Any:
            return self.langchain[name].ainvoke(json.loads(arguments))

        def peer(run: Callable[..., Any]) -> Callable[[], Any]:
            async def answer(call: Any) -> Any:
                value = await run(call["id"], **call["function"])
                return {"role": "tool", "tool_call_id": call["id"], "content": json.dumps(value)}

            async def reply() -> list[Any]:
                return [message, *([await answer(made[0])] if calls == 1 else await asyncio.gather(*map(answer, made)))]

            return reply

        plain, strict = (Provider(self.toolset, "openai", strict=strict) for strict in (False, True))
        function = {"name": "skills_call", "arguments": f'{{"name": "{NAME}", "arguments": {text}}}'}
        through = message | {"tool_calls": [call | {"function": function} for call in made]}
        compact = Provider(Toolset(self.toolset.orchestrator, compact=True), "openai")
        contenders = {
            US: lambda: plain.run(message),
            f"{US}, strict": lambda: strict.run(message),
            f"{US}, through skills_call": lambda: compact.run(through),
            "openai-agents": peer(with_agents),
            "pydantic-ai": peer(with_pydantic),
            "LangChain": peer(with_langchain),
        }
        kind = " with optional fields" if self.optional else ""
        await race(
            f"A reply with {calls} call(s) of {lines:,} line(s){kind}, {self.count:,} tools",
            contenders,
            lambda messages: [one["content"] for one in messages[1:]] == [str(7 * lines)] * calls,
            rounds=9,
            seconds=0.05,
        )

    async def loops(self) -> None:
        """A whole run of each framework's agent, on our adapter and on its own tools."""

        def on_agents(tools: Any) -> Callable[[], Any]:
            async def run() -> Any:
                model = ScriptedModel([[function_call(NAME, SMALL, call_id="c")], [assistant_message("Done.")]])
                done = await agents.Runner.run(agents.Agent("a", model=model, tools=tools), "Go.")
                return getattr(done.new_items[1], "output", None)

            return run

        def on_pydantic(toolset: Any) -> Callable[[], Any]:
            async def script(messages: Any, _: Any) -> Any:
                part = pydantic_ai.TextPart(str(messages[2].parts[0].content)) if messages[1:] else None
                return pydantic_ai.ModelResponse(parts=[part or pydantic_ai.ToolCallPart(NAME, SMALL)])

            agent = pydantic_ai.Agent(FunctionModel(script), toolsets=[toolset])

            async def run() -> Any:
                return (await agent.run("Go.")).output

            return run

        def on_langchain(tools: Any) -> Callable[[], Any]:
            model = _Scripted(messages=iter(()))
            agent: Any = create_agent(model, tools)

            async def run() -> Any:
                call = {"id": "c", "name": NAME, "args": json.loads(SMALL)}
                model.messages = iter([AIMessage("", tool_calls=[call]), AIMessage("Done.")])
                return (await agent.ainvoke({"messages": ["Go."]}))["messages"][2].content

            return run

        for name, loop, ours, own in (
            ("openai-agents", on_agents, await agent_tools(self.toolset), [*self.agents.values()]),
            ("pydantic-ai", on_pydantic, SkillsToolset(self.toolset), self.pydantic),
            ("LangChain", on_langchain, await langchain_tools(self.toolset), [*self.langchain.values()]),
        ):
            contenders = {f"{US} adapter": loop(ours), "its own tools": loop(own)}
            title = f"A run of {name}'s agent with one call, {self.count:,} tools"
            await race(title, contenders, lambda answer: str(answer) == "7", rounds=7, seconds=0.05)


async def main() -> None:
    for count, replies in ((5, [(1, 1), (10, 1), (1, 100), (1, 1000), (1, 10_000)]), (1000, [(1, 1)])):
        contenders = _Contenders(count)
        # Collecting what four frameworks have imported would take longer than the races.
        gc.freeze()
        async with contenders.toolset.orchestrator:
            await contenders.definitions()
            for calls, lines in replies:
                await contenders.reply(calls, lines)
            await contenders.loops()
    contenders = _Contenders(5, optional=True)
    async with contenders.toolset.orchestrator:
        for lines in 1, 1000, 10_000:
            await contenders.reply(1, lines)
