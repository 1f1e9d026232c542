"""The MCP server that both transports run."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Iterable
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server import CallNext, HandlerResult, InitializationOptions, NotificationOptions, Server, ServerRequestContext
from pydantic_core import to_json

from skill_core import Caller, Failure, Result
from skill_core.hosting import LOCAL
from skill_orchestrator.adapters.mcp_meta import IDEMPOTENCY_KEY, RELAY, RELAY_FORMAT
from skill_orchestrator.adapters.toolset import Toolset
from skill_orchestrator.orchestrator import Orchestrator
from skill_orchestrator.policy.access import APPROVE
from skill_orchestrator.serve.mcp_approval import Prompt, shows_forms
from skill_orchestrator.serve.mcp_notices import Changes, Reports
from skill_orchestrator.serve.mcp_shapes import Json, definition, outcome, relayed_definition

# Where an HTTP request's ASGI scope holds its authenticated Caller.
CALLER = "skills.caller"
MAX_MESSAGE_BYTES = 64 << 20
# How long cancelled calls get to clean up when the server stops.
_CLEAN_UP_SECONDS = 5.0
_LOOK_SECONDS = 0.01

Request = ServerRequestContext[Any]


class SkillServer(Server[None]):
    """`compact`, `max_text`, `only` and `semantic` are as for Toolset. Without `prompts`, only operators approve."""

    def __init__(
        self,
        orchestrator: Orchestrator,
        *,
        instructions: str | None = None,
        compact: bool | None = None,
        max_text: int = 100_000,
        only: Iterable[str] | None = None,
        semantic: bool = False,
        prompts: bool = True,
    ) -> None:
        super().__init__(
            "agent-skills",
            version=version("skill-orchestrator"),
            instructions=instructions,
            lifespan=self._serving,
            # No skill takes arguments from headers. Without this, the SDK would list the tools for every call.
            get_tool_input_schema=lambda _: None,
        )
        # The orchestrator traces calls itself.
        self.middleware[:] = [self._counting]
        self._unanswered = 0
        self.changes = Changes()
        self._running: set[asyncio.Task[Result]] = set()
        self._offer = Toolset(orchestrator, compact=compact, max_text=max_text, only=only, semantic=semantic)
        self._prompts = prompts
        self.add_request_handler("tools/list", types.PaginatedRequestParams, self._list_tools)
        self.add_request_handler("tools/call", types.CallToolRequestParams, self._call_tool)
        self.add_request_handler("subscriptions/listen", types.SubscriptionsListenRequestParams, self.changes.listen)
        self.add_notification_handler("notifications/initialized", types.NotificationParams, self._initialized)

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(tools_changed=True))

    @asynccontextmanager
    async def _serving(self, _: object) -> AsyncIterator[None]:
        listeners = self._offer.orchestrator.catalog.listeners
        listeners.append(self.changes.announce)
        try:
            yield
        finally:
            listeners.remove(self.changes.announce)
            if self._running:
                await asyncio.wait(self._running, timeout=_CLEAN_UP_SECONDS)

    async def _counting(self, ctx: Request, call_next: CallNext) -> HandlerResult:
        counts = ctx.method.startswith("tools/")
        self._unanswered += counts
        try:
            return await call_next(ctx)
        finally:
            self._unanswered -= counts

    async def settle(self, seconds: float) -> None:
        """Wait, at most this long, until the requests that have come in are answered."""
        for _ in range(round(seconds / _LOOK_SECONDS)):
            # One that was only just read is not counted yet.
            await asyncio.sleep(_LOOK_SECONDS)
            if not self._unanswered:
                await asyncio.sleep(_LOOK_SECONDS)
                if not self._unanswered:
                    return

    async def _initialized(self, request: Request, _: types.NotificationParams) -> None:
        await self.changes.follow(request)

    def _toolset(self, request: Request) -> Toolset:
        offer, caller = self._offer, LOCAL if request.request is None else request.request.scope[CALLER]
        compact = False if _is_relayed(request) else offer.compact
        return Toolset(offer.orchestrator, caller, compact, offer.max_text, only=offer.only, semantic=offer.semantic)

    async def _list_tools(self, request: Request, params: types.PaginatedRequestParams) -> Json:
        if params.cursor:
            raise MCPError(types.INVALID_PARAMS, "All tools come on one page, so there is no cursor.")
        toolset, form = self._toolset(request), relayed_definition if _is_relayed(request) else definition
        tools = [tool.form(form) for tool in await toolset.tools()]
        self.changes.listed = True
        if toolset.caller is LOCAL:
            toolset.report()
        return {"tools": tools, "resultType": "complete", "ttlMs": 0, "cacheScope": "private"}

    async def _call_tool(self, request: Request, params: types.CallToolRequestParams) -> Json:
        toolset, meta, relayed = self._toolset(request), request.meta or {}, _is_relayed(request)
        options: Json = {}
        prompt = None
        if self._may_prompt(toolset.caller) and (relayed or shows_forms(request)):
            prompt = Prompt(request, params)
            options = {"approve": prompt.ask, "approver": f"{toolset.caller.id} (MCP prompt)"}
        if "traceparent" in meta:
            carrier = {name: meta.get(name) for name in ("traceparent", "tracestate")}
            options["trace"] = {name: value for name, value in carrier.items() if isinstance(value, str)}
        reports = Reports(request) if "progress_token" in meta else None
        # As text, the arguments are read exactly as the other doors read them.
        tool, arguments = await toolset.find(params.name, to_json(params.arguments or {}))
        result = await self._sheltered(
            toolset.run(
                params.name,
                tool,
                arguments,
                idempotency_key=meta.get(IDEMPOTENCY_KEY, prompt and prompt.key),
                progress=reports and reports.add,
                options=options,
            )
        )
        if reports and reports.sending:
            await reports.sending
        if tool is None and isinstance(result, Failure):
            raise MCPError(types.INVALID_PARAMS, result.error.message, result.error.to_dict())
        return (prompt and prompt.question(result)) or {"resultType": "complete", **outcome(toolset, result, relayed)}

    def _may_prompt(self, caller: Caller) -> bool:
        """Whoever holds a token can write any answer, so over HTTP the prompt takes the scope for approving."""
        return self._prompts and (caller is LOCAL or APPROVE in caller.scopes)

    async def _sheltered(self, call: Coroutine[Any, Any, Result]) -> Result:
        """The SDK cancels a task again at every wait, which would cut a skill's clean-up short. This cancels once."""
        task = asyncio.create_task(call)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            task.cancel()
            raise


def _is_relayed(request: Request) -> bool:
    return request.meta is not None and request.meta.get(RELAY) == RELAY_FORMAT
