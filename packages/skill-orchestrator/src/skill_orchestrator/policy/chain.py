"""The order of the policies. One that is off is neither in a skill's path nor imported."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from skill_core import Result, Skill, SkillError, add_secret
from skill_core.hosting import Call, Handler
from skill_orchestrator.extras import require
from skill_orchestrator.policy.health import CHECK_SECONDS
from skill_orchestrator.policy.rules import Policy, is_audited, is_workflow, needs_approval
from skill_orchestrator.policy.switches import Switches, still_on
from skill_orchestrator.policy.ticket import ticket_of, using_store
from skill_orchestrator.policy.waiting import Lines
from skill_orchestrator.store.location import Location, StoreDown

if TYPE_CHECKING:
    from skill_orchestrator.policy.approval import Approver
    from skill_orchestrator.policy.rate import Rates
    from skill_orchestrator.store.store import Store

REFUSALS = {"forbidden", "disabled", "approval_required", "rate_limited", "circuit_open", "idempotency_conflict"}


class Chain:
    """Holds what the paths of different skills share."""

    def __init__(
        self, location: Location, redis: str | None, approver: "Approver | None", switched: Callable[[], object]
    ) -> None:
        self._location, self._redis, self._approver = location, redis, approver
        self.switches = Switches(location, lambda: self.store, switched)
        self._lines = Lines()
        # Found out only in a call, a missing library would pass for an outage.
        if location.url:
            require("postgres", "psycopg")
        if redis:
            require("redis", "redis")
            add_secret(redis)
        self._writes = Counter[str]()

    @cached_property
    def store(self) -> "Store":
        from skill_orchestrator.store.store import Store

        return Store(self._location)

    @cached_property
    def _rates(self) -> "Rates":
        from skill_orchestrator.policy.rate import Rates

        return Rates(self._redis)

    def compose(self, skill: Skill, policy: Policy, handler: Handler) -> tuple[Handler, Handler]:
        """The paths from validated input to `handler`: one for calls without a key, and one for any call."""
        audited, locked = is_audited(skill, policy), skill.writes and skill.touches and not is_workflow(skill)
        if skill.writes:
            handler = self._counting_writes(skill, handler)
        if audited:
            from skill_orchestrator.policy.audit import recording

            handler = recording(self.store, skill, policy, handler)
        if locked or policy.concurrency or needs_approval(skill, policy):
            handler = still_on(self.switches, skill, handler)
        if policy.breaker:
            from skill_orchestrator.policy.breaker import breaking

            handler = breaking(policy.breaker, policy.timeout or skill.timeout, handler)
        if locked:
            from skill_orchestrator.policy.lock import locking

            handler = locking(self.store, self._lines, skill.touches or "", audited, handler)
        unshed, handler = handler, self._shedding_load(skill, policy, handler)
        if audited or locked:
            unhindered = handler is unshed and not (policy.breaker or needs_approval(skill, policy))
            keyed = self._keyed(skill, policy, handler, audited and unhindered)
            return keyed, keyed
        return handler, self._keyed_on_demand(skill, policy, handler)

    def _shedding_load(self, skill: Skill, policy: Policy, handler: Handler) -> Handler:
        if policy.concurrency:
            from skill_orchestrator.policy.concurrency import capping

            handler = capping(self._lines, skill, policy, handler)
        if policy.rate or policy.total_rate:
            from skill_orchestrator.policy.rate import limiting

            handler = limiting(self._rates, skill, policy, handler)
        # An answer from the cache would not spend the approval.
        if policy.cache and not (skill.writes or is_workflow(skill) or needs_approval(skill, policy)):
            from skill_orchestrator.policy.cache import caching

            handler = caching(skill, policy.cache, self._writes, handler)
        return handler

    def _keyed(self, skill: Skill, policy: Policy, handler: Handler, with_audit: bool = False) -> Handler:
        from skill_orchestrator.policy.approval import approving
        from skill_orchestrator.policy.idempotency import claiming, replaying

        handler = claiming(self.store, policy, with_audit, handler)
        if is_audited(skill, policy):
            handler = approving(self.store, skill, policy, self._approver, handler)
        handler = replaying(self.store, policy, self._lines, needs_approval(skill, policy), handler)
        return using_store(self.store, handler)

    def _keyed_on_demand(self, skill: Skill, policy: Policy, inner: Handler) -> Handler:
        async def handler(call: Call) -> Result:
            return await (inner if call.idempotency_key is None else self._keyed(skill, policy, inner))(call)

        return handler

    def _counting_writes(self, skill: Skill, inner: Handler) -> Handler:
        def count() -> None:
            self._writes[skill.namespace] += 1

        async def handler(call: Call) -> Result:
            try:
                return await inner(call)
            finally:
                call.when_ended(count)

        return handler

    def record_exit(self, call: Call, result: Result | None, policy: Policy | None) -> None:
        """See that a refusal, or any end of an audited call, has its row. An unknown name has no `policy`."""
        refused = result is not None and result.code in REFUSALS
        wanted = refused if policy is None else is_audited(call.skill, policy) or (refused and policy.audit is None)
        if wanted and not ticket_of(call).recorded:
            from skill_orchestrator.policy.audit import record_exit

            record_exit(self.store, call, result)

    async def check_store(self) -> list[SkillError]:
        try:
            await self.store.open(CHECK_SECONDS)
        except StoreDown as error:
            return [error]
        await self.switches.refresh()
        return [self.switches.trouble] if self.switches.trouble else []

    async def aclose(self) -> None:
        await self.switches.aclose()
        if "_rates" in vars(self):
            self._rates.close()
        if "store" in vars(self):
            await self.store.aclose()
