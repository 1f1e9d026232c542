"""Whether every value of one schema is a value of another."""

from typing import NamedTuple

from skill_core.compare._difference import NARROWER
from skill_core.compare._shapes import Schema
from skill_core.compare._walk import Unnamed, differences


class Mismatch(NamedTuple):
    """One way in which a value may not fit. `path` leads from the whole value (`""`) to the place: `rows[].id`."""

    rule: str
    path: str
    message: str


def mismatches(source: Schema, target: Schema, *, named_only: bool = False) -> list[Mismatch]:
    """Why a value of the JSON Schema `source` may be refused by `target`. An empty list proves that all fit.

    Args:
        source: Describes the values at hand, such as a skill's output.
        target: Describes the values that are accepted, such as another skill's input.
        named_only: Take an object of `source` to hold only the `properties` it names, unless it has
            `additionalProperties`. Published outputs are open, so without this none fits a closed input.
    """
    found = differences(source, target, "", Unnamed.ABSENT if named_only else Unnamed.ANY, NARROWER)
    return [
        Mismatch(rule, path, f"{subject} is {was} in the source, but {now} in the target." if was else f"{subject}.")
        for rule, path, subject, was, now, values, _ in found
        if values & NARROWER
    ]
