"""A skill's contract as data, and the `contracts.json` format."""

import json
from collections.abc import Iterable
from datetime import date
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from skill_core._effect import Effect

FORMAT = 1


class _Part(BaseModel):
    # Unknown keys are ignored, so that a newer release may add some without a new format.
    model_config = ConfigDict(frozen=True, defer_build=True)


class ErrorContract(_Part):
    """One error code that a skill declares."""

    code: str
    description: str = ""
    transient: bool = False
    uncertain: bool = False


class Setting(_Part):
    """One setting, by the name of its environment variable."""

    name: str
    description: str = ""
    required: bool = False
    secret: bool = False


class Requirements(_Part):
    """What the host must provide."""

    settings: tuple[Setting, ...] = ()
    programs: tuple[str, ...] = ()


class Deprecation(_Part):
    """What to use instead, and the day after which the skill may be gone."""

    successor: str | None = None
    sunset: date | None = None

    def mark(self) -> Any:
        """Deprecate one field: `Annotated[str | None, Deprecation(successor="email").mark()]`."""
        marks = {f"x-{key}": value for key, value in self.model_dump(mode="json", exclude_none=True).items()}
        return Field(json_schema_extra={"deprecated": True, **marks})


class Contract(_Part):
    """All that a caller may rely on. `input` and `output` are JSON Schemas; `output` is open to new fields."""

    name: str
    version: str = "1.0.0"
    description: str = ""
    effect: Effect
    input: dict[str, Any]
    output: dict[str, Any]
    errors: tuple[ErrorContract, ...] = ()
    requires: Requirements = Field(default_factory=Requirements)
    scopes: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    intents: tuple[str, ...] = ()
    examples: tuple[dict[str, Any], ...] = ()
    timeout: float = 30.0
    max_input_bytes: int = 1 << 20
    max_input_depth: int = 64
    max_output_bytes: int = 10 << 20
    touches: str | None = None
    deprecated: Deprecation | None = None

    @property
    def release(self) -> tuple[int, ...]:
        """The version as numbers, to sort by."""
        return tuple(map(int, self.version.split(".")))

    @property
    def pin(self) -> str:
        """`name@major`."""
        return f"{self.name}@{self.version.partition('.')[0]}"


def dump_contracts(contracts: Iterable[Contract]) -> str:
    """The text of a `contracts.json`: the same contracts always give the same bytes."""
    ordered = sorted(contracts, key=lambda contract: (contract.name, contract.release))
    document = {"format": FORMAT, "skills": [contract.model_dump(mode="json") for contract in ordered]}
    return json.dumps(document, indent=2, sort_keys=True, ensure_ascii=False) + "\n"
