"""Check one shared resource within a time limit."""

import asyncio
import sys
from time import monotonic
from typing import Any

from skill_core._errors import TimedOut
from skill_core._resource import Resource
from skill_core._supplies import Supplies
from skill_core._threads import call_back

REST_SECONDS = 300
_STEPS = 20


async def check(supplies: Supplies, resource: Resource[Any], timeout: float) -> BaseException | None:
    """Why the resource is unwell, if it is.

    The time is counted in steps, because a first import, of this resource's libraries or another's, can take
    seconds that say nothing about the service. A step in which modules were imported is not counted.
    """
    running = asyncio.create_task(_verdict(supplies, resource))
    try:
        steps, most = 0, len(sys.modules)
        while steps < _STEPS:
            await asyncio.wait([running], timeout=timeout / _STEPS)
            if running.done():
                return running.result()
            steps += len(sys.modules) <= most
            most = max(most, len(sys.modules))
    finally:
        running.cancel()
    return TimedOut(f"{resource.name} did not answer within {timeout:g} s.")


async def _verdict(supplies: Supplies, resource: Resource[Any]) -> BaseException | None:
    try:
        value = await supplies.shared(resource)
        if resource.check is None or monotonic() < supplies.checks_due.get(resource, 0):
            return None
        verdict = await call_back(resource.check, value)
    except TimeoutError:
        return TimedOut(f"{resource.name} did not answer in time.")
    except (Exception, SystemExit) as raised:
        return raised
    if verdict is False:
        return ConnectionError(f"The health check of {resource.name} returned False.")
    if resource.check_is_costly:
        supplies.checks_due[resource] = monotonic() + REST_SECONDS
    return None
