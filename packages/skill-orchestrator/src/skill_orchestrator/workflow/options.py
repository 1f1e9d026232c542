"""What a door may say about one run. It travels in the call's `options`."""

from collections.abc import Callable
from typing import NamedTuple

OPTION = "run"


class RunOptions(NamedTuple):
    run_id: str | None = None
    # Keep the run even if it only reads.
    durable: bool = False
    # Only store it, for a worker to take.
    queue: bool = False
    # Told the id once the run is stored.
    stored: Callable[[str], object] | None = None
