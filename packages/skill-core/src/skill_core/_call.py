"""The one value that every door builds and every policy sees."""

import asyncio
import itertools
import os
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from time import monotonic
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal

from pydantic_core import to_json

from skill_core._errors import SkillError
from skill_core._fingerprint import fingerprint
from skill_core._result import Failure, Result
from skill_core._secrets import scrub_data

if TYPE_CHECKING:
    from skill_core._runtime import Runtime
    from skill_core._skill import Skill

Applied = Literal["no", "yes", "unknown"]
Progress = Callable[[float, float | None, str | None], object]
Handler = Callable[["Call"], Awaitable[Result]]

_EMPTY: Mapping[str, Any] = MappingProxyType({})


@dataclass(frozen=True)
class Caller:
    """Who is calling. `credential` is the user's own secret, for a per-call resource; it is never logged."""

    id: str
    scopes: frozenset[str] = frozenset()
    claims: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    credential: str | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        scopes: Any = self.scopes
        object.__setattr__(self, "scopes", frozenset([scopes] if isinstance(scopes, str) else scopes))


LOCAL = Caller("local", frozenset("*"))


class Call:
    """One call on its way. What is rarely set has a default on the class, which keeps a plain call cheap."""

    runtime: "Runtime"
    target: "str | Skill[Any, Any, Any]"
    raw: Any
    request_id: str
    caller = LOCAL
    timeout: float | None = None
    idempotency_key: str | None = None
    metadata = _EMPTY
    progress: Progress | None = None
    parent: "Call | None" = None
    depth = 0
    # What a door tells the policies, such as how to ask for approval. A skill never sees it.
    options = _EMPTY

    # Filled in on the way. Times are those of time.monotonic().
    resolved = False
    skill: "Skill[Any, Any, Any]"
    args: Any = None
    started: float
    deadline: float
    duration = 0.0
    attempts = 0
    notes = _EMPTY
    # `known` is what the function has reported so far. `applied` is that, or "unknown" while it runs.
    known: Applied = "no"
    applied: Applied = "no"
    # Requests and nested calls that write and have not ended; and the attempts that ended as if none ever would.
    writing = 0
    abandoned = 0
    lingering: tuple[asyncio.Future[None], ...] = ()
    temp: str | None = None

    @property
    def remaining(self) -> float:
        """Seconds until the deadline. A policy that waits must not wait longer."""
        return max(0.0, self.deadline - monotonic())

    @cached_property
    def scratch(self) -> dict[str, Any]:
        return {} if self.parent is None else self.parent.scratch

    @cached_property
    def arguments(self) -> Any:
        """The validated arguments as JSON data, with secret fields masked."""
        return self.skill.input.dump(self.args)

    def fingerprint(self, key: bytes | None = None) -> str:
        """A keyed hash of the skill, its major version and the validated arguments."""
        return fingerprint(key or self.runtime.key, self.skill.pin, self.args)

    def note(self, **notes: Any) -> None:
        """Add JSON data to the result's `meta`."""
        self.notes = {**self.notes, **notes}

    def learn(self, applied: Applied) -> None:
        """Record that part of this call changed something, or may have."""
        if applied != "no" and self.known != "unknown":
            self.known = applied

    def fail(self, error: SkillError) -> Failure:
        """End with this error, scrubbed and with the verdict on whether the caller may try again."""
        error, credential = error.copy(), self.caller.credential
        error.message = scrub_data(error.message, credential)
        error.args = (error.message,)
        wait = {} if error.retry_after is None else {"retry_after": round(error.retry_after, 3)}
        error.details = scrub_data(error.details | wait, credential)
        if self.resolved and self.skill.effect.repeatable:
            error.retryable = error.transient or error.uncertain
        else:
            error.retryable = error.transient and not error.uncertain and self.applied == "no"
        error.settled = True
        return Failure(self, error)

    def when_ended(self, release: Callable[[], object]) -> None:
        """Call `release` now or, if a timed-out thread of this call is still running, when that has ended."""
        if running := [thread for thread in self.lingering if not thread.done()]:
            running[0].add_done_callback(lambda _: self.when_ended(release))
        else:
            release()

    def meta_json(self) -> str:
        if self.resolved:
            head = self.skill.meta_head
            tail = f',"applied":"{self.applied}"' if self.skill.writes else ""
        else:
            head, tail = f'"skill":{to_json(scrub_data(str(self.target)[:128])).decode()},"version":null', ""
        if self.notes:
            tail += "," + to_json(self.notes).decode()[1:-1]
        duration = self.duration * 1000
        return (
            f'{{{head},"request_id":"{self.request_id}","attempts":{self.attempts},"duration_ms":{duration:.3f}{tail}}}'
        )


# The call whose function is running, if it or an ancestor may write. The HTTP client and nested calls report to it.
current: ContextVar[Call | None] = ContextVar("current_call", default=None)


class _RequestIds:
    """A random prefix for each process, then a counter: unique, and far cheaper than a UUID."""

    def __init__(self) -> None:
        self.restart()
        os.register_at_fork(after_in_child=self.restart)

    def restart(self) -> None:
        self.next = map(f"{os.urandom(8).hex()}-".__add__, map(str, itertools.count(1))).__next__


request_ids = _RequestIds()
