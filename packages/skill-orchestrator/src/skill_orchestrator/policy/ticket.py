"""What the policies on one call's path tell each other."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from time import monotonic
from typing import TYPE_CHECKING

from skill_core import NotConfigured, Result, TimedOut
from skill_core.hosting import Call, Handler
from skill_orchestrator.store.location import StoreDown

if TYPE_CHECKING:
    from skill_orchestrator.store.store import Store
    from skill_orchestrator.store.transaction import Transaction

OPEN_SECONDS = 5.0
# How long a finished call waits for its outcome to be stored, even past its deadline.
FINISH_SECONDS = 2.0

_SLOW = "The store that records calls was too slow, so this one was not made. Try again."
_DOWN = (
    "The store that records calls cannot be used, so this one was not made. "
    "Try again later, or ask the operator to run `skills doctor`."
)


class Hold:
    """A lock or a slot. It is released when the call that took it has ended, and every call that re-entered it."""

    def __init__(self, release: Callable[[], object], within: "Hold | None" = None) -> None:
        self._release, self._within, self.users = release, within, 0
        if within:
            within.users += 1

    async def around(self, name: Hashable, call: Call, inner: Handler) -> Result:
        ticket = ticket_of(call)
        ticket.held = {**ticket.held, name: self}
        self.users += 1
        try:
            return await inner(call)
        finally:
            call.when_ended(self._leave)

    def _leave(self) -> None:
        self.users -= 1
        if not self.users:
            self._release()
            if self._within:
                self._within._leave()


class Ticket:
    # Names this call in the store. The fingerprint is taken before the function can change its arguments.
    id = ""
    fingerprint = ""
    # The approval that this call is to spend.
    approval: str | None = None
    # A claim or a lock that is to share the commit of the audit row. The call goes on only if it returns True.
    admit: "Callable[[Transaction], bool] | None" = None
    # Set where the call turns out to need an approval that it lacks, or is not admitted.
    turned_back = False
    recorded = False
    # The locks and slots that it holds, which its nested calls re-enter.
    held: Mapping[Hashable, Hold] = {}


def ticket_of(call: Call) -> Ticket:
    ticket: Ticket = vars(call).get("ticket") or vars(call).setdefault("ticket", Ticket())
    return ticket


def ancestors(call: Call) -> Iterator[Call]:
    """Nearest first."""
    while call.parent is not None:
        yield (call := call.parent)


def held_above(call: Call, name: Hashable) -> Hold | None:
    """The nearest ancestor's hold on this, unless it is over: a nested call may outlive its parent."""
    holds = (ticket_of(above).held.get(name) for above in ancestors(call))
    return next((hold for hold in holds if hold and hold.users), None)


def using_store(store: "Store", inner: Handler) -> Handler:
    """Open the store and fill in the ticket. While the store is down, the call is refused."""
    from skill_orchestrator.store.audit import new_id

    async def handler(call: Call) -> Result:
        try:
            store.require_room()
            if not store.key:
                began = monotonic()
                await store.open(OPEN_SECONDS)
                # Like loading a package, opening the store is not the skill's time.
                call.deadline += 0 if call.parent else monotonic() - began
            call.runtime.key = store.key
            ticket = ticket_of(call)
            ticket.id, ticket.fingerprint = new_id(), call.fingerprint()
            return await inner(call)
        except StoreDown as cause:
            error = TimedOut(_SLOW) if store.key and not call.remaining else NotConfigured(_DOWN, transient=True)
            error.__cause__ = cause
            return call.fail(error)

    return handler
