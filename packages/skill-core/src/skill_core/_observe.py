"""Functions told of every finished call in this process. The test kit counts error codes this way."""

from collections.abc import Callable

from skill_core._call import Call
from skill_core._result import Result

watchers: list[Callable[[Call, Result], object]] = []
