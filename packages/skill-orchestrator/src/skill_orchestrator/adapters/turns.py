"""Order the calls of one reply, for a framework that starts them all at once."""

import asyncio
from collections.abc import Hashable, Mapping
from typing import Any

from skill_core import Result
from skill_orchestrator.adapters.toolset import Toolset


class Turns:
    """Reads run together. A write waits for the calls that came before it, and later ones wait for it."""

    def __init__(self, toolset: Toolset, how: Mapping[str, Any]) -> None:
        self.toolset, self._how = toolset, how
        # For each reply, its unfinished calls: the event of each one's end, and whether it writes.
        self._lines: dict[Hashable, dict[asyncio.Event, bool]] = {}

    async def call(self, reply: Hashable, name: str, args: Any) -> Result:
        """`reply` tells one reply from another, so that conversations which share the tools do not wait in one line."""
        tool, args = await self.toolset.find(name, args)
        writes = bool(tool and tool.skill and tool.skill.writes)
        line, ended = self._lines.setdefault(reply, {}), asyncio.Event()
        ahead = [other for other, is_write in line.items() if writes or is_write]
        line[ended] = writes
        try:
            for other in ahead:
                await other.wait()
            return await self.toolset.run(name, tool, args, **self._how)
        finally:
            ended.set()
            del line[ended]
            if not line:
                del self._lines[reply]
