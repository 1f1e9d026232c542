"""At most so many calls of a skill at once, and so many waiting."""

from skill_core import RateLimited, Result, Skill, TimedOut
from skill_core.hosting import Call, Handler
from skill_orchestrator.policy.rules import Policy
from skill_orchestrator.policy.ticket import Hold, held_above
from skill_orchestrator.policy.waiting import Lines


def capping(lines: Lines, skill: Skill, policy: Policy, inner: Handler) -> Handler:
    name = "slots", skill.name, policy.concurrency

    async def handler(call: Call) -> Result:
        if call.parent and (hold := held_above(call, name)):
            return await hold.around(name, call, inner)
        if lines.length(name) >= policy.concurrency + policy.queue:
            return call.fail(RateLimited(f"{skill.name} is busy and its queue is full. Try again.", retry_after=1))
        if not await lines.enter(name, call, policy.concurrency):
            return call.fail(TimedOut(f"{skill.name} stayed busy, and this call was not made. Try again."))
        return await Hold(lambda: lines.leave(name)).around(name, call, inner)

    return handler
