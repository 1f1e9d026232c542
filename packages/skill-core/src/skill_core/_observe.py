"""Who is told when a call ends."""

from collections.abc import Callable

from skill_core._call import Call
from skill_core._log import log_call
from skill_core._result import Result

# The result is None for a call that was cancelled.
Observer = Callable[[Call, Result | None], object]

# Told of every finished call in this process, whatever its runtime. The test kit counts error codes this way.
watchers: list[Callable[[Call, Result], object]] = []


def tell(call: Call, result: Result | None) -> None:
    log_call(call, result)
    if result is not None:
        for watcher in watchers:
            watcher(call, result)
